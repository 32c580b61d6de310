/*
 * Signals at repeatable moments. The kernel threads keep them blocked, and each of the program's threads has
 * a mask of its own in the arena. A thread takes a signal at home, between turns or in a system call, and the
 * runtime calls the handler. Faults are handled where they happen.
 */
#pragma once

#include "inject/model/runtime.h"

/* Takes over the process's handlers and the caller's mask. */
void hm_signals_start(HmSlot *self, void on_trap(int, siginfo_t *, void *));

/* Gives the calling kernel thread the mask that the program set, or the runtime's again. */
void hm_signals_open(const HmSlot *self);
void hm_signals_close(void);
void hm_signals_block_all(void);

/* Installs exactly the program's signal mask, for code that will run outside the model. */
void hm_signals_hand_back(const HmSlot *self);

/* A signal has been sent to a thread, to a process (`tid` 0) or perhaps to any (`pid` 0). */
void hm_signals_expect(int pid, int tid, int number);

/* Looks for signals from outside the model. `home` is the calling kernel thread's; needs no run token. */
void hm_signals_notice(HmSlot *home);

/* Whether the thread has a signal to handle. A signal without a handler takes its effect here. */
bool hm_signals_fetch(HmSlot *self);

/* True unless the next handler that is due asks for system calls to be interrupted. */
bool hm_signals_restart(HmSlot *self);

/* Runs all handlers that are due. One may fork, after which hm_self is another. */
void hm_signals_handle(HmSlot *self, ucontext_t *context);

/* Has the kernel thread call hm_answer_poke. Needs no run token. */
void hm_signals_poke(const HmSlot *carrier);

/* For a SIGSYS that is the program's own. */
void hm_signals_forward(int number, siginfo_t *info, void *context);

/* The system calls of the same names. */
long hm_sigaction(HmSlot *self, const HmCall *call);
long hm_sigprocmask(HmSlot *self, const HmCall *call);
long hm_sigaltstack(HmSlot *self, const HmCall *call);

/* Sets a thread's signal mask, and returns the old one. */
uint64_t hm_signals_set_mask(HmSlot *self, uint64_t mask);
