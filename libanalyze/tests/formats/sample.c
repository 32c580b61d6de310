/*
 * Usage: sample ROUNDS global|heap|all|idle
 * Two threads share lines: `counters` falsely and a ticket truly, or a heap block falsely, or all of those
 * and a region of slots. With `idle` it waits for the end of its input.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tables.h"

static long rounds;
static int on_globals, on_heap, on_slots, idles;
static long *tallies;

__attribute__((noinline)) static long *make_tallies(void)
{
    return memset(aligned_alloc(64, 64), 0, 64);
}

static void *work(void *second)
{
    long *own = second ? &counters.misses : &counters.hits, *tally = &tallies[!!second];
    int *xmin = &table->slots[!!second].xmin;
    for (long left = rounds, globals = on_globals, heap = on_heap, slots = on_slots; left; left--) {
        if (globals) {
            __atomic_fetch_add(own, 1, __ATOMIC_RELAXED);
            __atomic_fetch_add(&tickets[1].next, 1, __ATOMIC_RELAXED);
        }
        if (heap)
            __atomic_fetch_add(tally, 1, __ATOMIC_RELAXED);
        if (slots)
            __atomic_fetch_add(xmin, 1, __ATOMIC_RELAXED);
    }
    char byte;
    return idles && read(STDIN_FILENO, &byte, 1) ? second : NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    rounds = strtol(argv[1], NULL, 10);
    on_slots = strcmp(argv[2], "all") == 0;
    on_globals = on_slots || strcmp(argv[2], "global") == 0;
    on_heap = on_slots || strcmp(argv[2], "heap") == 0;
    idles = strcmp(argv[2], "idle") == 0;
    tallies = make_tallies();
    Table *made = aligned_alloc(64, sizeof *made);
    *made = (Table){.slots = memset(aligned_alloc(64, 64), 0, 64), .count = 4};
    table = made;
    HITMAP_REGION("slots", Slot, table->slots, 4);

    pthread_t other;
    pthread_create(&other, NULL, work, &other);
    work(NULL);
    return pthread_join(other, NULL);
}
