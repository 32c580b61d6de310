/*
 * A reader-writer lock for threads or processes. Taking and releasing it are each one atomic write to
 * `state`, for readers too. A waiter spins briefly and then sleeps; a sleeping writer holds new readers back.
 */
#pragma once

#include "cpu.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    _Atomic uint32_t state;
    _Alignas(CACHE_LINE) pthread_mutex_t sleep_mutex;
    pthread_cond_t released;
} RwLock;

/* Sets errno on failure. The lock needs no clean-up beyond unmapping it. */
bool rwlock_init(RwLock *lock);

void rwlock_acquire_shared(RwLock *lock);
void rwlock_release_shared(RwLock *lock);
void rwlock_acquire_exclusive(RwLock *lock);
void rwlock_release_exclusive(RwLock *lock);
