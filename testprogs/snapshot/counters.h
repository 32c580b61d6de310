/*
 * Statistics, one set for each backend. Only the owner touches a set until the run is over, so any traffic on
 * their lines is false sharing.
 */
#pragma once

#include "cpu.h"

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    _Atomic uint64_t commits;
    _Atomic uint64_t aborts;
    _Atomic uint64_t snapshots;
    _Atomic uint64_t reads;
} Counters;

typedef struct {
    _Alignas(ISOLATION) Counters own;
} PaddedCounters;

/* An atomic add stalls where it stands. A plain store would pass its cost on to the next lock. */
static inline void counter_increment(_Atomic uint64_t *counter)
{
    atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
}
