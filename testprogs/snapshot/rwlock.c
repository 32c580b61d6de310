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
    atomic_init(&lock->guard, false);
    int error = init_shared_mutex(&lock->sleep_mutex);
    if (!error)
        error = init_shared_condition(&lock->released);
    errno = error;
    return !error;
}

static uint32_t peek(Lock lock)
{
    return atomic_load_explicit(&lock.shared->state, memory_order_relaxed);
}

static uint32_t enter_guard(Lock lock)
{
    spinlock_acquire(&lock.shared->guard);
    return peek(lock);
}

static void leave_guard(Lock lock, uint32_t state)
{
    atomic_store_explicit(&lock.shared->state, state, memory_order_relaxed);
    spinlock_release(&lock.shared->guard);
}

/* Both return the state as it was before. */
static uint32_t set_bits(Lock lock, uint32_t bits)
{
    if (lock.kind == LOCK_ATOMIC)
        return atomic_fetch_or_explicit(&lock.shared->state, bits, memory_order_relaxed);
    uint32_t before = enter_guard(lock);
    leave_guard(lock, before | bits);
    return before;
}

static inline uint32_t subtract(Lock lock, uint32_t amount)
{
    if (lock.kind == LOCK_ATOMIC)
        return atomic_fetch_sub_explicit(&lock.shared->state, amount, memory_order_release);
    uint32_t before = enter_guard(lock);
    leave_guard(lock, before - amount);
    return before;
}

/*
 * One atomic step both announces the sleeper and tests the lock, so a release either comes first and is seen
 * here, or comes later and sees SLEEPERS. The mutex then holds its broadcast back until the wait has begun.
 */
static void sleep_while_blocked(Lock lock, uint32_t blockers, uint32_t announcement)
{
    pthread_mutex_lock(&lock.shared->sleep_mutex);
    if (set_bits(lock, announcement) & blockers)
        pthread_cond_wait(&lock.shared->released, &lock.shared->sleep_mutex);
    pthread_mutex_unlock(&lock.shared->sleep_mutex);
}

/* SLEEPERS changes only under the mutex. */
static void wake_sleepers(Lock lock)
{
    pthread_mutex_lock(&lock.shared->sleep_mutex);
    subtract(lock, peek(lock) & SLEEPERS);
    pthread_mutex_unlock(&lock.shared->sleep_mutex);
    pthread_cond_broadcast(&lock.shared->released);
}

/* Returns a state in which no blocker is set. */
static uint32_t await_state(Lock lock, uint32_t blockers, uint32_t announcement)
{
    for (;;) {
        for (unsigned spins = 0; spins < SPINS_BEFORE_BLOCKING; spins++) {
            cpu_relax();
            uint32_t state = peek(lock);
            if (!(state & blockers))
                return state;
        }
        sleep_while_blocked(lock, blockers, announcement);
    }
}

typedef struct {
    uint32_t blockers, announcement;
    uint32_t added, cleared;
} Mode;

static inline void acquire_atomically(Lock lock, Mode mode)
{
    uint32_t state = peek(lock);
    do {
        if (state & mode.blockers)
            state = await_state(lock, mode.blockers, mode.announcement);
    } while (!atomic_compare_exchange_weak_explicit(&lock.shared->state, &state,
                                                    (state + mode.added) & ~mode.cleared,
                                                    memory_order_acquire, memory_order_relaxed));
}

static void acquire_under_guard(Lock lock, Mode mode)
{
    uint32_t state;
    while ((state = enter_guard(lock)) & mode.blockers) {
        spinlock_release(&lock.shared->guard);
        await_state(lock, mode.blockers, mode.announcement);
    }
    leave_guard(lock, (state + mode.added) & ~mode.cleared);
}

static inline void acquire(Lock lock, Mode mode)
{
    if (lock.kind == LOCK_ATOMIC)
        acquire_atomically(lock, mode);
    else
        acquire_under_guard(lock, mode);
}

void rwlock_acquire_shared(Lock lock)
{
    acquire(lock, (Mode){BLOCKS_READERS, SLEEPERS, ONE_READER, 0});
}

void rwlock_release_shared(Lock lock)
{
    uint32_t before = subtract(lock, ONE_READER);
    if ((before & SLEEPERS) && (before & READERS) == ONE_READER)
        wake_sleepers(lock);
}

void rwlock_acquire_exclusive(Lock lock)
{
    acquire(lock, (Mode){BLOCKS_WRITERS, SLEEPERS | WRITER_WAITING, EXCLUSIVE, WRITER_WAITING});
}

void rwlock_release_exclusive(Lock lock)
{
    if (subtract(lock, EXCLUSIVE) & SLEEPERS)
        wake_sleepers(lock);
}
