/*
 * A reader-writer lock for threads or processes. Taking and releasing it are each one atomic write to
 * `state`, for readers too. A waiter spins briefly and then sleeps; a sleeping writer holds new readers back.
 */
#pragma once

#include "spinlock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    _Atomic uint32_t state;
    SpinLock guard;
    _Alignas(CACHE_LINE) pthread_mutex_t sleep_mutex;
    pthread_cond_t released;
} RwLock;

typedef enum {
    LOCK_ATOMIC,
    LOCK_SPINLOCK, /* `state` changes only under `guard`, as in PostgreSQL before 9.5 */
} LockKind;

/* The kind stays out of the shared line, where reading it would be one more access. */
typedef struct {
    RwLock *shared;
    LockKind kind;
} Lock;

/* Sets errno on failure. The lock needs no clean-up beyond unmapping it. */
bool rwlock_init(RwLock *lock);

void rwlock_acquire_shared(Lock lock);
void rwlock_release_shared(Lock lock);
void rwlock_acquire_exclusive(Lock lock);
void rwlock_release_exclusive(Lock lock);
