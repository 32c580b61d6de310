/* The libc functions whose calls `hitmap cc` links to wrappers.c. */
#pragma once

// clang-format off
#define HM_WRAPPED_FUNCTIONS                                                                                 \
    "__libc_start_main", "sched_yield",                                                                      \
    "memcpy", "memmove", "mempcpy", "memset", "bzero", "memcmp",                                             \
    "pthread_mutex_lock", "pthread_mutex_trylock", "pthread_mutex_timedlock", "pthread_mutex_clocklock",     \
    "pthread_mutex_unlock",                                                                                  \
    "pthread_rwlock_rdlock", "pthread_rwlock_tryrdlock", "pthread_rwlock_timedrdlock",                       \
    "pthread_rwlock_clockrdlock", "pthread_rwlock_wrlock", "pthread_rwlock_trywrlock",                       \
    "pthread_rwlock_timedwrlock", "pthread_rwlock_clockwrlock", "pthread_rwlock_unlock",                     \
    "pthread_cond_wait", "pthread_cond_timedwait", "pthread_cond_clockwait", "pthread_cond_signal",          \
    "pthread_cond_broadcast", "pthread_barrier_wait",                                                        \
    "pthread_spin_lock", "pthread_spin_trylock", "pthread_spin_unlock", "pthread_join",                      \
    "sem_wait", "sem_trywait", "sem_timedwait", "sem_post",                                                  \
    "mtx_lock", "mtx_trylock", "mtx_timedlock", "mtx_unlock",                                                \
    "cnd_wait", "cnd_timedwait", "cnd_signal", "cnd_broadcast"
// clang-format on
