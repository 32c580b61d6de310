/*
 * libc is not instrumented, so these say what its functions do to memory. libc still does the work: when a
 * lock has to wait, its futex call comes back to the runtime as a system call.
 */
#include <alloca.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <string.h>
#include <threads.h>

#include "inject/model/access.h"
#include "inject/model/calls.h"
#include "inject/model/signals.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

typedef int Main(int, char **, char **);
int __libc_start_main(Main *main, int argc, char **argv, void *init, void *fini, void *loader_fini,
                      void *stack_end);

/*
 * Starts main at a fixed offset in a page of the stack. Otherwise the size of the environment, and address
 * randomisation, would decide which of main's variables share a line.
 */
HM_EXPORT int __wrap___libc_start_main(Main *main, int argc, char **argv, void *init, void *fini,
                                       void *loader_fini, void *stack_end)
{
    enum {
        PAGE = 4096
    };
    volatile char *gap = alloca(1 + (hm_self ? (uintptr_t)__builtin_frame_address(0) % PAGE : 0));
    *gap = 0;
    return __libc_start_main(main, argc, argv, init, fini, loader_fini, stack_end) + *gap;
}

HM_EXPORT int __wrap_sched_yield(void)
{
    if (!hm_self)
        return sched_yield();
    hm_end_turn();
    return 0;
}

static void *move(void *target, const void *source, size_t size, uintptr_t code)
{
    if (hm_self && size) {
        uint32_t word = hm_copy(target, source, size, code);
        if (memcmp(target, source, size) == 0)
            hm_mark_silent(word);
    }
    return memmove(target, source, size);
}

static void *fill(void *target, int byte, size_t size, uintptr_t code)
{
    if (hm_self && size) {
        uint32_t word = hm_copy(target, NULL, size, code);
        const unsigned char *old = target;
        if (*old == (unsigned char)byte && memcmp(old, old + 1, size - 1) == 0)
            hm_mark_silent(word);
    }
    return memset(target, byte, size);
}

HM_EXPORT void *__wrap_memmove(void *target, const void *source, size_t size)
{
    return move(target, source, size, HM_CALLER);
}

HM_EXPORT void *__wrap_mempcpy(void *target, const void *source, size_t size)
{
    return (char *)move(target, source, size, HM_CALLER) + size;
}

HM_EXPORT void *__wrap_memset(void *target, int byte, size_t size)
{
    return fill(target, byte, size, HM_CALLER);
}

HM_EXPORT void __wrap_bzero(void *target, size_t size)
{
    fill(target, 0, size, HM_CALLER);
}

HM_EXPORT int __wrap_memcmp(const void *first, const void *second, size_t size)
{
    if (hm_self && size) {
        hm_copy(NULL, first, size, HM_CALLER);
        hm_copy(NULL, second, size, HM_CALLER);
    }
    return memcmp(first, second, size);
}

/* From version 15, clang calls the last three. */
HM_EXPORT void *__wrap_memcpy(void *, const void *, size_t) __attribute__((alias("__wrap_memmove")));
HM_EXPORT void *__tsan_memcpy(void *, const void *, size_t) __attribute__((alias("__wrap_memmove")));
HM_EXPORT void *__tsan_memmove(void *, const void *, size_t) __attribute__((alias("__wrap_memmove")));
HM_EXPORT void *__tsan_memset(void *, int, size_t) __attribute__((alias("__wrap_memset")));

static void enter(const volatile void *object, HmWaitKind kind, uintptr_t code)
{
    if (!hm_self)
        return;
    if (object)
        hm_touch_lock(object, hm_role_in_wait(kind), code);
    hm_local(hm_self)->sync = (HmSyncCall){object, code, kind};
}

static int leave(int result)
{
    if (hm_self)
        hm_local(hm_self)->sync = (HmSyncCall){0};
    return result;
}

static void before_unlock(const volatile void *lock, uintptr_t code)
{
    if (hm_self)
        hm_touch_lock(lock, HM_UNLOCKS, code);
}

static int touch_after(int result, const void *lock, uintptr_t code)
{
    if (hm_self)
        hm_touch_lock(lock, 0, code);
    return result;
}

#define PLAIN(name, Type, kind)                                                                              \
    HM_EXPORT int __wrap_##name(__typeof__(Type) *object)                                                    \
    {                                                                                                        \
        enter(object, kind, HM_CALLER);                                                                      \
        return leave(name(object));                                                                          \
    }

#define UNLOCK(name, Type)                                                                                   \
    HM_EXPORT int __wrap_##name(__typeof__(Type) *object)                                                    \
    {                                                                                                        \
        before_unlock(object, HM_CALLER);                                                                    \
        return name(object);                                                                                 \
    }

#define TIMED(name, Type, kind)                                                                              \
    HM_EXPORT int __wrap_##name(__typeof__(Type) *object, const struct timespec *deadline)                   \
    {                                                                                                        \
        enter(object, kind, HM_CALLER);                                                                      \
        return leave(name(object, deadline));                                                                \
    }

#define CLOCKED(name, Type, kind)                                                                            \
    HM_EXPORT int __wrap_##name(__typeof__(Type) *object, clockid_t clock, const struct timespec *deadline)  \
    {                                                                                                        \
        enter(object, kind, HM_CALLER);                                                                      \
        return leave(name(object, clock, deadline));                                                         \
    }

/* It releases the mutex, waits, and takes the mutex again. */
#define CONDITION(name, parameters, arguments)                                                               \
    HM_EXPORT int __wrap_##name parameters                                                                   \
    {                                                                                                        \
        before_unlock(mutex, HM_CALLER);                                                                     \
        enter(condition, HM_WAIT_CONDITION, HM_CALLER);                                                      \
        return touch_after(leave(name arguments), mutex, HM_CALLER);                                         \
    }

// clang-format off
PLAIN(pthread_mutex_trylock, pthread_mutex_t, HM_WAIT_MUTEX)
TIMED(pthread_mutex_timedlock, pthread_mutex_t, HM_WAIT_MUTEX)
CLOCKED(pthread_mutex_clocklock, pthread_mutex_t, HM_WAIT_MUTEX)
PLAIN(mtx_lock, mtx_t, HM_WAIT_MUTEX)
PLAIN(mtx_trylock, mtx_t, HM_WAIT_MUTEX)
TIMED(mtx_timedlock, mtx_t, HM_WAIT_MUTEX)
UNLOCK(mtx_unlock, mtx_t)

PLAIN(pthread_rwlock_rdlock, pthread_rwlock_t, HM_WAIT_RWLOCK)
PLAIN(pthread_rwlock_tryrdlock, pthread_rwlock_t, HM_WAIT_RWLOCK)
TIMED(pthread_rwlock_timedrdlock, pthread_rwlock_t, HM_WAIT_RWLOCK)
CLOCKED(pthread_rwlock_clockrdlock, pthread_rwlock_t, HM_WAIT_RWLOCK)
PLAIN(pthread_rwlock_wrlock, pthread_rwlock_t, HM_WAIT_RWLOCK)
PLAIN(pthread_rwlock_trywrlock, pthread_rwlock_t, HM_WAIT_RWLOCK)
TIMED(pthread_rwlock_timedwrlock, pthread_rwlock_t, HM_WAIT_RWLOCK)
CLOCKED(pthread_rwlock_clockwrlock, pthread_rwlock_t, HM_WAIT_RWLOCK)
PLAIN(pthread_rwlock_unlock, pthread_rwlock_t, HM_WAIT_RWLOCK)

CONDITION(pthread_cond_wait, (pthread_cond_t *condition, pthread_mutex_t *mutex), (condition, mutex))
CONDITION(pthread_cond_timedwait,
          (pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline),
          (condition, mutex, deadline))
CONDITION(pthread_cond_clockwait,
          (pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock, const struct timespec *deadline),
          (condition, mutex, clock, deadline))
CONDITION(cnd_wait, (cnd_t *condition, mtx_t *mutex), (condition, mutex))
CONDITION(cnd_timedwait, (cnd_t *condition, mtx_t *mutex, const struct timespec *deadline),
          (condition, mutex, deadline))
PLAIN(pthread_cond_signal, pthread_cond_t, HM_WAIT_CONDITION)
PLAIN(pthread_cond_broadcast, pthread_cond_t, HM_WAIT_CONDITION)
PLAIN(cnd_signal, cnd_t, HM_WAIT_CONDITION)
PLAIN(cnd_broadcast, cnd_t, HM_WAIT_CONDITION)

PLAIN(pthread_barrier_wait, pthread_barrier_t, HM_WAIT_BARRIER)
PLAIN(pthread_spin_trylock, pthread_spinlock_t, HM_WAIT_FUTEX)
UNLOCK(pthread_spin_unlock, pthread_spinlock_t)

PLAIN(sem_wait, sem_t, HM_WAIT_SEMAPHORE)
PLAIN(sem_trywait, sem_t, HM_WAIT_SEMAPHORE)
TIMED(sem_timedwait, sem_t, HM_WAIT_SEMAPHORE)
PLAIN(sem_post, sem_t, HM_WAIT_SEMAPHORE)
// clang-format on

/*
 * With a core for each thread a busy mutex nearly always has waiters, and each of libc's futex calls would
 * cost a signal. So for the ordinary kind these two make the calls themselves, keeping glibc's meaning of the
 * word.
 */
enum {
    MUTEX_FREE,
    MUTEX_HELD,
    MUTEX_AWAITED,
    MUTEX_SHARED_FLAG = 0x80,
    MUTEX_ELISION_FLAGS = 0x300,
};

static bool is_ordinary(const pthread_mutex_t *mutex)
{
    return hm_self && !(mutex->__data.__kind & ~(MUTEX_SHARED_FLAG | MUTEX_ELISION_FLAGS));
}

static void call_futex(pthread_mutex_t *mutex, int operation, int value)
{
    hm_self->in_runtime = true;
    hm_call_futex(hm_self, &(HmCall){SYS_futex, {(long)&mutex->__data.__lock, operation, value}});
    hm_signals_handle(hm_self, NULL);
    hm_self->in_runtime = false;
}

HM_EXPORT int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    enter(mutex, HM_WAIT_MUTEX, HM_CALLER);
    if (!is_ordinary(mutex))
        return leave(pthread_mutex_lock(mutex));
    bool waited = false;
    for (; pthread_mutex_trylock(mutex) == EBUSY; waited = true)
        if (__sync_val_compare_and_swap(&mutex->__data.__lock, MUTEX_HELD, MUTEX_AWAITED) != MUTEX_FREE)
            call_futex(mutex, FUTEX_WAIT, MUTEX_AWAITED);
    if (waited)
        __atomic_store_n(&mutex->__data.__lock, MUTEX_AWAITED, __ATOMIC_RELAXED);
    return leave(0);
}

HM_EXPORT int __wrap_pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    before_unlock(mutex, HM_CALLER);
    bool is_awaited =
        is_ordinary(mutex) && __sync_bool_compare_and_swap(&mutex->__data.__lock, MUTEX_AWAITED, MUTEX_HELD);
    int scope = mutex->__data.__kind & MUTEX_SHARED_FLAG ? 0 : FUTEX_PRIVATE_FLAG;
    int result = pthread_mutex_unlock(mutex);
    if (is_awaited)
        call_futex(mutex, FUTEX_WAKE | scope, 1);
    return result;
}

HM_EXPORT int __wrap_pthread_join(pthread_t thread, void **result)
{
    enter(NULL, HM_WAIT_THREAD, HM_CALLER);
    return leave(pthread_join(thread, result));
}

/* On x86, glibc's holds 1 when it is free. */
static bool is_released(void *lock)
{
    return *(const pthread_spinlock_t *)lock > 0;
}

static void spin_until_released(pthread_spinlock_t *lock, uintptr_t code)
{
    enum {
        LONGEST_SPIN = 1 << 20
    };
    for (unsigned spins = 0; spins < LONGEST_SPIN; spins++) {
        hm_load(lock, sizeof *lock, HM_READ | HM_ATOMIC, code);
        if (is_released((void *)lock))
            return;
    }
    /* Further reads would all hit in the cache. The thread waits instead, so that a deadlock can be seen. */
    HmWait wait = {.deadline = HM_NEVER, .object = (uintptr_t)lock, .code = code, .kind = HM_WAIT_SPINLOCK};
    hm_self->in_runtime = true;
    hm_wait(hm_self, wait, is_released, (void *)lock);
    hm_signals_handle(hm_self, NULL);
    hm_self->in_runtime = false;
}

/* libc's own loop has no hooks, so the spinning thread's turn would never end, nor the holder's begin. */
HM_EXPORT int __wrap_pthread_spin_lock(pthread_spinlock_t *lock)
{
    if (!hm_self)
        return pthread_spin_lock(lock);
    for (;;) {
        hm_touch_lock(lock, 0, HM_CALLER);
        if (pthread_spin_trylock(lock) == 0)
            return 0;
        spin_until_released(lock, HM_CALLER);
    }
}
