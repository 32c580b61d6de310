/*
 * The runtime of the model source: a library that `hitmap cc` links into a program. Its job is to write down
 * every memory access, in an order that a machine with a core for each thread could have produced, and in the
 * same order in every run. It simulates no cache; libanalyze/analysis/model does that later, from the trace.
 * In a program that runs without hitmap, it stays out of the way.
 *
 * Hooks. The program is compiled as for ThreadSanitizer, so it calls a hook before each load and store, and
 * in place of each atomic operation. This library supplies those hooks (hooks.c, atomics.c). libc has none,
 * so wrappers.c says what its copies and locks do to memory.
 *
 * Virtual time. Only one of the program's threads runs at a time. It gets a turn of a few dozen ticks, each
 * access costs some of them, and the hook that finds too few left switches to the next thread. So all threads
 * advance together, however many real CPUs there are. The program's clocks, sleeps and timeouts follow a
 * clock that counts these turns (scheduler.h, clocks.c).
 *
 * The run token. Asking the kernel for a switch every few accesses would be far too slow. So one kernel
 * thread, the carrier, holds the run token and runs all the threads of its process by switching stacks, while
 * the other kernel threads are parked. Some things must happen on a thread's own kernel thread, as most
 * system calls must. The thread then goes home: the token passes to that kernel thread (run_token.h).
 *
 * Trapped system calls. A thread that slept in the kernel would keep the token and stop all the others. So
 * the kernel is told to turn each system call into a signal (traps.c). A call that would sleep becomes a wait
 * in virtual time, during which the others have their turns. Signals are held back too, and handled between
 * turns or at a system call, so that they arrive at repeatable moments (signals.h).
 *
 * The watchdog. The carrier can still get stuck: it may sleep in a call that the runtime does not know, spin
 * in code without hooks, or be killed. Parked threads wake now and then to check that it makes progress. If
 * it does not, they take the token away, or poke it: they send a signal that can end its turn. A thread that
 * is left behind in the kernel is said to be outside, and arrives again when its call returns. Such moments
 * depend on real time, so the recorder is told of them (watchdog.h).
 *
 * The ring. Each access becomes one word in a ring buffer, which the recorder drains into the recording.
 * Messages about threads and mappings go the same way, and so keep their place among the accesses (emit.h).
 * The ring lies in the arena, memory that the recorder and all modelled processes share. The arena also has
 * the scheduler's state, with a slot for each thread, so several processes take turns as one (arena.h).
 *
 * This header has what the parts share within one process. docs/model.md is the user's view.
 */
#pragma once

#include <signal.h>

#include "inject/model/arena.h"
#include "inject/model/kernel.h"

#define HM_EXPORT __attribute__((visibility("default")))
#define HM_INLINE static inline __attribute__((always_inline))
#define HM_RARELY(condition) __builtin_expect(!!(condition), 0)
#define HM_CALLER ((uintptr_t)__builtin_return_address(0))

/* The synchronisation call that a thread is in. */
typedef struct {
    const volatile void *object; /* NULL for none */
    uintptr_t code;
    HmWaitKind kind;
} HmSyncCall;

/* A thread's state that no other process needs. */
typedef struct {
    HmSyncCall sync;
    volatile bool has_signal; /* taken from the kernel, and not yet handled */
    bool had_pending_signal;
    siginfo_t signal;
    stack_t signal_stack;
    _Atomic uint32_t *exit_word; /* which the kernel clears when the thread is gone */
    HmResumption resumption;
    uint32_t preemptions;
} HmLocal;

typedef struct {
    HmArena *arena;
    int32_t ticks;       /* left in this turn */
    int32_t retry_ticks; /* more, which only an ordered write can spend */
    uint64_t image;      /* tells this program's sites from another's at the same address */

    /* The last plain store, until it is known whether it changed anything. */
    const volatile void *stored_at;
    uint32_t stored_size, stored_word;
    unsigned __int128 overwritten;

    bool owns_clocks;          /* else the program reads the real ones */
    _Atomic uint32_t *exiting; /* the exit word of a thread that must be gone before the others run */
    char *parking_stacks;
    HmLocal *locals; /* by slot */
} HmRuntime;

#pragma GCC visibility push(hidden)

extern HmRuntime hm_runtime;

/* NULL in a thread that is not modelled, and so in every thread of a program that runs by itself. */
extern _Thread_local HmSlot *hm_self __attribute__((tls_model("initial-exec")));

#pragma GCC visibility pop

static inline int hm_index(const HmSlot *slot)
{
    return slot - hm_runtime.arena->slots;
}

static inline HmLocal *hm_local(const HmSlot *slot)
{
    return &hm_runtime.locals[hm_index(slot)];
}

static inline HmProcessSlot *hm_process(const HmSlot *slot)
{
    return &hm_runtime.arena->processes[slot->process];
}

static inline bool hm_is_live(const HmSlot *slot)
{
    return slot->state >= HM_SLOT_RUNNABLE;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare
#define HM_EACH_SLOT(slot)                                                                                   \
    for (HmSlot *slot = hm_runtime.arena->slots, *end_ = slot + hm_runtime.arena->slots_used; slot < end_;   \
         slot++)
// NOLINTEND(bugprone-macro-parentheses)
