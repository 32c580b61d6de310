/* What the parts of the runtime share within one process. docs/model.md explains the whole. */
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
