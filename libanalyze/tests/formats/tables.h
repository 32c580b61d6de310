/* The sample's data, with a table of every kind. It includes no system header, so any target can compile it.
 */
#pragma once

#include <hitmap/layout.h>

typedef struct {
    _Alignas(64) long hits;
    long misses;
} Counters;

typedef struct {
    int xid, xmin;
    unsigned dirty : 1, pinned : 3;
} Slot;

typedef struct {
    _Alignas(64) long next;
} Ticket;

typedef struct {
    Ticket ticket;
    Slot *slots;
    int count;
    short grid[2][3];
    long items[];
} Table;

Counters counters;
Ticket tickets[2];
Table *table;

HITMAP_LAYOUT(Counters, hits, misses);
HITMAP_LAYOUT(Slot, xid, xmin, HITMAP_BITS(dirty), HITMAP_BITS(pinned));
HITMAP_LAYOUT(Ticket, next);
HITMAP_LAYOUT(Table, HITMAP_NESTED(ticket, Ticket), slots, count, HITMAP_ARRAY(grid, short),
              HITMAP_FLEX(items, long));
HITMAP_GLOBAL(counters, Counters);
HITMAP_GLOBAL(tickets, Ticket);
HITMAP_POINTER(table, Table, 1);
HITMAP_POINTER(table->slots, Slot, table->count);
HITMAP_NAME(tickets, 1, "Turnstile");
