/*
 * Keeps a run from hanging when the carrier dies, sleeps in a system call that the model does not know, or
 * spins in code without hooks. Parked threads take turns to look, so it works without the recorder.
 */
#pragma once

#include "inject/model/runtime.h"

typedef enum {
    HM_CALL_NONE,
    HM_CALL_IN_KERNEL,
    HM_CALL_INSPECTED, /* the carrier must neither enter nor leave the kernel just now */
    HM_CALL_ABANDONED, /* the run token was taken from it */
} HmCallState;

/* hm_watch checks on the carrier. Both return how long the caller should stay parked until its next check. */
uint64_t hm_watch_pause(const HmSlot *home);
uint64_t hm_watch(HmSlot *home);

/*
 * Call these around a system call that may sleep, on the thread's own kernel thread. The watchdog may take
 * the run token in between, and hm_leave_kernel then waits to get it back.
 */
void hm_enter_kernel(HmSlot *self);
void hm_leave_kernel(HmSlot *self);

/* From a signal handler: ends the turn if the thread is getting nowhere. */
void hm_answer_poke(HmSlot *self, const ucontext_t *context);
