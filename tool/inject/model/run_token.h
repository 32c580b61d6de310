/*
 * One kernel thread at a time has the run token, and carries the program's threads: it changes from one to
 * the next by switching stacks and thread pointers, which takes nanoseconds where the kernel takes
 * microseconds. The other kernel threads are parked. A thread goes home, to its own, for system calls and
 * signals.
 */
#pragma once

#include "inject/model/runtime.h"

enum {
    HM_PARKING_STACK_SIZE = 64 << 10
};

/* Parks the current kernel thread, and passes the run token to that of `next`, which then runs `next`. */
void hm_change_carrier(HmSlot *self, HmSlot *next);

/* Returns when `self` is switched to again. */
HM_INLINE void hm_switch(HmSlot *self, HmSlot *next)
{
    _Atomic uint32_t *beat = &hm_runtime.arena->beat;
    atomic_store_explicit(beat, atomic_load_explicit(beat, memory_order_relaxed) + 1, memory_order_relaxed);
    if (next == self)
        return;
    if (HM_RARELY(next->process != self->process || !next->stack_pointer)) {
        hm_change_carrier(self, next);
        return;
    }
    hm_set_thread_pointer(next->thread_pointer);
    hm_switch_stack(&self->stack_pointer, next->stack_pointer);
}

void hm_go_home(HmSlot *self);

/* Gives the run token to the thread whose turn is next, or leaves it free. */
void hm_pass_run_token(void);

/*
 * Parks until the run token comes. It is for a thread on its own kernel thread that no carrier can switch to:
 * a new one, or one that has come back from a system call in which it was left behind.
 */
void hm_await_run_token(HmSlot *self);

/* Asks the scheduler to give such a thread turns, and waits for the run token. */
void hm_arrive(HmSlot *self);
