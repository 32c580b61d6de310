#include "rwlock.h"

#include <errno.h>

enum {
    ONE_READER = 1,
    READERS = (1 << 28) - 1,
    EXCLUSIVE = 1 << 28,
    WRITER_WAITING = 1 << 29,
    SLEEPERS = 1 << 30,

    BLOCKS_READERS = EXCLUSIVE | WRITER_WAITING,
    BLOCKS_WRITERS = EXCLUSIVE | READERS,
};

static int init_shared_mutex(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    int error = pthread_mutex_init(mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    return error;
}

static int init_shared_condition(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    int error = pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
    return error;
}

bool rwlock_init(RwLock *lock)
{
    atomic_init(&lock->state, 0);
    int error = init_shared_mutex(&lock->sleep_mutex);
    if (!error)
        error = init_shared_condition(&lock->released);
    errno = error;
    return !error;
}

/*
 * One atomic step both announces the sleeper and tests the lock, so a release either comes first and is seen
 * here, or comes later and sees SLEEPERS. The mutex then holds its broadcast back until the wait has begun.
 */
static void sleep_while_blocked(RwLock *lock, uint32_t blockers, uint32_t announcement)
{
    pthread_mutex_lock(&lock->sleep_mutex);
    if (atomic_fetch_or_explicit(&lock->state, announcement, memory_order_relaxed) & blockers)
        pthread_cond_wait(&lock->released, &lock->sleep_mutex);
    pthread_mutex_unlock(&lock->sleep_mutex);
}

static void wake_sleepers(RwLock *lock)
{
    pthread_mutex_lock(&lock->sleep_mutex);
    atomic_fetch_and_explicit(&lock->state, ~(uint32_t)SLEEPERS, memory_order_relaxed);
    pthread_mutex_unlock(&lock->sleep_mutex);
    pthread_cond_broadcast(&lock->released);
}

/* Returns a state in which no blocker is set. */
static uint32_t await_state(RwLock *lock, uint32_t blockers, uint32_t announcement)
{
    for (;;) {
        for (unsigned spins = 0; spins < SPINS_BEFORE_BLOCKING; spins++) {
            cpu_relax();
            uint32_t state = atomic_load_explicit(&lock->state, memory_order_relaxed);
            if (!(state & blockers))
                return state;
        }
        sleep_while_blocked(lock, blockers, announcement);
    }
}

static bool try_acquire(RwLock *lock, uint32_t *expected, uint32_t desired)
{
    return atomic_compare_exchange_weak_explicit(&lock->state, expected, desired, memory_order_acquire,
                                                 memory_order_relaxed);
}

void rwlock_acquire_shared(RwLock *lock)
{
    uint32_t state = atomic_load_explicit(&lock->state, memory_order_relaxed);
    do {
        if (state & BLOCKS_READERS)
            state = await_state(lock, BLOCKS_READERS, SLEEPERS);
    } while (!try_acquire(lock, &state, state + ONE_READER));
}

void rwlock_release_shared(RwLock *lock)
{
    uint32_t before = atomic_fetch_sub_explicit(&lock->state, ONE_READER, memory_order_release);
    if ((before & SLEEPERS) && (before & READERS) == ONE_READER)
        wake_sleepers(lock);
}

void rwlock_acquire_exclusive(RwLock *lock)
{
    uint32_t state = atomic_load_explicit(&lock->state, memory_order_relaxed);
    do {
        if (state & BLOCKS_WRITERS)
            state = await_state(lock, BLOCKS_WRITERS, SLEEPERS | WRITER_WAITING);
    } while (!try_acquire(lock, &state, (state | EXCLUSIVE) & ~(uint32_t)WRITER_WAITING));
}

void rwlock_release_exclusive(RwLock *lock)
{
    if (atomic_fetch_sub_explicit(&lock->state, EXCLUSIVE, memory_order_release) & SLEEPERS)
        wake_sleepers(lock);
}
