/* The type that the naming tests expect to read about, and a fight over an array of it. */
#pragma once

#include "harness.h"

typedef struct {
    long id;
    long hits;
} Tally;

static inline void hit_own_tally(int worker, void *tallies)
{
    while (running())
        __atomic_fetch_add(&((Tally *)tallies)[worker].hits, 1, __ATOMIC_RELAXED);
}
