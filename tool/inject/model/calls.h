/* The system calls that the model carries out in its own way. Each returns what the kernel would. */
#pragma once

#include "inject/model/runtime.h"

/* traps.c */

/* From now on, the kernel hands the calling thread's system calls to hm_on_trap. */
long hm_trap_syscalls(void);
void hm_on_trap(int number, siginfo_t *info, void *context);

/*
 * Really makes the system call, on the thread's own kernel thread. There a signal can interrupt it, and the
 * watchdog can let the other threads go on if it sleeps.
 */
long hm_really(HmSlot *self, const HmCall *call);

/* tasks.c */

long hm_call_clone(HmSlot *self, const HmCall *call, const ucontext_t *context);
long hm_call_exit(HmSlot *self, const HmCall *call);
long hm_call_exec(HmSlot *self, const HmCall *call);
long hm_call_kill(HmSlot *self, const HmCall *call);
void hm_tell_name(const HmSlot *self);

/* futexes.c */

long hm_call_futex(HmSlot *self, const HmCall *call);

/* Returns how many it woke. */
long hm_wake(const HmSlot *self, const void *address, long most, uint32_t bitset);

/* waits.c */

long hm_call_sleep(HmSlot *self, const HmCall *call);
long hm_call_transfer(HmSlot *self, const HmCall *call, short events, int flags);
long hm_call_poll(HmSlot *self, const HmCall *call);
long hm_call_wait(HmSlot *self, const HmCall *call);
long hm_call_sigwait(HmSlot *self, const HmCall *call);
long hm_call_suspend(HmSlot *self, const uint64_t *mask);

/* clocks.c */

/* Finds out whether the program's calls for the time come here. */
void hm_clocks_start(void);

/* The model's time after `span`, and at a time by the program's `clock`. NULL is never. */
uint64_t hm_deadline_after(const struct timespec *span);
uint64_t hm_deadline_at(clockid_t clock, const struct timespec *time);
struct timespec hm_time_until(uint64_t deadline);

/*
 * A lone thread that sleeps in the kernel stops the model's clock, so its alarm would never ring. This hands
 * the alarm to the kernel in that case, and returns whether it did.
 */
bool hm_lend_alarm(HmProcessSlot *process);
void hm_recall_alarm(void);

long hm_call_clock(HmSlot *self, const HmCall *call);
long hm_call_alarm(HmSlot *self, const HmCall *call);
long hm_call_set_timer(HmSlot *self, const HmCall *call);

/* cpus.c */

long hm_call_affinity(HmSlot *self, const HmCall *call);

/* The run token passes between processes far faster on one CPU. */
void hm_keep_to_one_cpu(void);
void hm_restore_cpus(void);

/* mappings.c */

long hm_call_map(HmSlot *self, const HmCall *call);

/* A key for the byte at an address. It is the same in all processes that share the byte, and never 0. */
uint64_t hm_memory_key(const HmSlot *self, const void *address);
