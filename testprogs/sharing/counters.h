/* A counter for each worker, for the programs that differ only in where the counters lie. */
#pragma once

#include "harness.h"

typedef struct {
    long value APART;
} Counter;

/* `shared` is the array. */
static inline void count_atomically(int worker, void *shared)
{
    Counter *own = (Counter *)shared + worker;
    while (running())
        __atomic_fetch_add(&own->value, 1, __ATOMIC_RELAXED);
}
