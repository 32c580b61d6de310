/*
 * The runtime's own system calls. They bypass libc: the kernel turns every call made outside this library
 * into a SIGSYS, and errno belongs to the program.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/time_units.h"
#include "inject/model/machine.h"

#define HM_MICROSECOND 1000ULL
#define HM_MILLISECOND 1000000ULL

#define HM_SYSCALL(...) HM_SYSCALL_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define HM_SYSCALL_(name, a, b, c, d, e, f, ...)                                                             \
    hm_syscall(&(HmCall){SYS_##name, {(long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)}})

static inline bool hm_failed(long result)
{
    return result < 0 && result >= -4095;
}

static inline uint64_t hm_least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Saturates some centuries from now. */
uint64_t hm_nanoseconds(const struct timespec *time);
struct timespec hm_timespec(uint64_t nanoseconds);
uint64_t hm_real_time(clockid_t clock);

/* These work on futexes that processes share. hm_futex_wait returns true if it timed out. */
bool hm_futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t nanoseconds);
void hm_futex_wake(_Atomic uint32_t *word);

/* Also true of a zombie. Opens no descriptor, so it is safe while the program runs. */
bool hm_thread_is_dead(int pid, int tid);

/* The letter in /proc/PID/task/TID/stat, or 0. Opens a descriptor. */
char hm_thread_state(int pid, int tid);

/* Returns once the process has died and its parent has been told. */
void hm_await_death(int pid);

/* Gives the path of an open file, or an empty string if it has none. */
void hm_descriptor_path(int fd, char *path, size_t size);
