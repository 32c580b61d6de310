/*
 * Virtual time. It passes in rounds, in which each runnable thread has one turn of a few dozen ticks, so all
 * advance together as they would on a core each. Nothing here depends on the real clock or the real CPUs.
 */
#pragma once

#include "inject/model/runtime.h"

enum {
    /* Lengths are drawn from a fixed sequence. Were they equal, two loops could lock each other out for ever.
     */
    HM_SHORTEST_TURN = 34,
    HM_TURN_LENGTHS = 32,
};

/*
 * The program's clock counts the simulation's work, at about its real speed, so that a program that runs for
 * a second takes about a second however many threads it has.
 */
enum {
    HM_TURN_NANOSECONDS = 200,
    HM_KERNEL_NANOSECONDS = 3000, /* for a system call, or a turn that passes to another process */
};

/* Ends the caller's turn. Returns in its next one, after running any signal handlers that are due. */
void hm_end_turn(void);

/* Ends the turn from inside the runtime, and runs no signal handlers. */
void hm_yield(HmSlot *self);

/* Starts a turn. The two functions above do so themselves; call it after any other wait for the token. */
void hm_begin_turn(const HmSlot *self);

/* Whether what a thread waits for has happened. It is asked an unknown number of times. */
typedef bool HmWaitTest(void *context);

/* Returns 0 when woken or when `is_over` (which may be NULL) says so, -EINTR or -ETIMEDOUT. */
long hm_wait(HmSlot *self, HmWait wait, HmWaitTest *is_over, void *context);

/* Makes a waiting thread runnable, so that it checks whether its wait is over. */
void hm_nudge(HmSlot *slot);

void hm_make_runnable(HmSlot *slot);

/* A system call may have ended another thread's wait. */
void hm_note_world_changed(void);

/* Makes sure that the scheduler checks its timers once the model's clock reaches `deadline`. */
void hm_note_deadline(uint64_t deadline);

/* Tells the scheduler that a thread has arrived or has a signal. The caller need not hold the run token. */
void hm_call_attention(void);

/* Picks the thread to run next, for a caller that is giving up the run token. NULL if there is none. */
HmSlot *hm_choose_successor(void);

/* Frees the slots of a process that is dead or about to be. */
void hm_bury(HmProcessSlot *process);

/* Drops the threads of processes that are frozen. */
void hm_prune_queue(void);

/* Mends the queue, which a process may have been changing when it was killed. */
void hm_rebuild_queue(void);
