/* MESI with a directory, for one line. Caches never fill, so only another core takes a line away. */
#pragma once

#include "profile/machine.h"

typedef struct {
    uint16_t number, socket;
} HmCore;

/*
 * Which cores hold a line. Zeros mean that none does. A single holder has it in the Exclusive or Modified
 * state, and several have it Shared.
 */
typedef struct {
    uint64_t first_cores, *other_cores; /* a bit for each holder; the second is NULL until it is needed */
    uint64_t sockets;                   /* a bit for each that has a holder */
    uint16_t holders;
    uint16_t latest; /* of them */
    bool modified;
} HmDirectoryEntry;

static inline bool hm_directory_holds(const HmDirectoryEntry *entry, uint32_t core)
{
    uint64_t word = core < 64            ? entry->first_cores
                    : entry->other_cores ? entry->other_cores[core / 64 - 1]
                                         : 0;
    return word >> core % 64 & 1;
}

/* Makes the access and returns true if it is a hit, which involves no other core. */
static inline bool hm_directory_hit(HmDirectoryEntry *entry, uint32_t core, bool writes)
{
    if (entry->holders == 1 && entry->latest == core) {
        entry->modified |= writes;
        return true;
    }
    return !writes && hm_directory_holds(entry, core);
}

/* Makes an access that was no hit. */
HmMiss hm_directory_miss(HmDirectoryEntry *entry, HmCore core, bool writes, uint32_t socket_count);

void hm_directory_clear(HmDirectoryEntry *entry);
