/* A one-byte lock for short sections. All zero is unlocked. */
#pragma once

#include "cpu.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef atomic_bool SpinLock;

static inline void spinlock_acquire(SpinLock *lock)
{
    while (atomic_exchange_explicit(lock, true, memory_order_acquire)) {
        for (unsigned spins = 0; atomic_load_explicit(lock, memory_order_relaxed); spins++) {
            if (spins < SPINS_BEFORE_BLOCKING)
                cpu_relax();
            else
                sched_yield();
        }
    }
}

static inline bool spinlock_try_acquire(SpinLock *lock)
{
    return !atomic_exchange_explicit(lock, true, memory_order_acquire);
}

static inline void spinlock_release(SpinLock *lock)
{
    atomic_store_explicit(lock, false, memory_order_release);
}
