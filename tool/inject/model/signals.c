#include "inject/model/signals.h"

#include <errno.h>

#include "inject/model/run_token.h"
#include "inject/model/scheduler.h"
#include "inject/model/watchdog.h"

#define BIT(number) (1ULL << ((number)-1))
#define FAULTS (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGILL) | BIT(SIGTRAP) | BIT(SIGSYS))
#define CLOSED_MASK (~(FAULTS | BIT(POKE_SIGNAL)))

enum {
    SIGNALS = 64,
    POKE_SIGNAL = SIGNALS,
    POKE_VALUE = 0x68697421, /* tells it from the program's own use of that signal */
    MASK_SIZE = sizeof(uint64_t),
    HAS_RESTORER = 0x04000000,
    FIRST_LIBC_SIGNAL = 32,
    LAST_LIBC_SIGNAL = 33,
};

typedef void Handler(int, siginfo_t *, void *);

/* The kernel's struct sigaction, whose layout differs from libc's. */
typedef struct {
    Handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} Action;

static Action actions[SIGNALS + 1]; /* the program's */

static bool is_caught(const Action *action)
{
    return (uintptr_t)action->handler != (uintptr_t)SIG_DFL &&
           (uintptr_t)action->handler != (uintptr_t)SIG_IGN;
}

static void set_kernel_mask(uint64_t mask)
{
    HM_SYSCALL(rt_sigprocmask, SIG_SETMASK, &mask, NULL, MASK_SIZE);
}

void hm_signals_open(const HmSlot *self)
{
    set_kernel_mask((self->signal_mask & ~FAULTS) | BIT(POKE_SIGNAL));
}

void hm_signals_close(void)
{
    set_kernel_mask(CLOSED_MASK);
}

void hm_signals_block_all(void)
{
    set_kernel_mask(UINT64_MAX);
}

void hm_signals_hand_back(const HmSlot *self)
{
    set_kernel_mask(self->signal_mask);
}

static long catch_with(int number, Handler *handler, unsigned long flags)
{
    /* Pokes queue up while a carrier waits for a CPU. Were they to nest, they would overrun its stack. */
    uint64_t mask = CLOSED_MASK | (number == POKE_SIGNAL ? BIT(POKE_SIGNAL) : 0);
    Action action = {handler, flags | SA_SIGINFO | SA_NODEFER | HAS_RESTORER, hm_return_from_signal, mask};
    return HM_SYSCALL(rt_sigaction, number, &action, NULL, MASK_SIZE);
}

static void on_signal(int number, siginfo_t *info, void *context);

static long install(int number, const Action *action)
{
    if (number == SIGSYS)
        return 0;
    if (is_caught(action) || number == POKE_SIGNAL)
        return catch_with(number, on_signal, action->flags & (SA_NOCLDSTOP | SA_NOCLDWAIT));
    return HM_SYSCALL(rt_sigaction, number, action, NULL, MASK_SIZE);
}

static void call_handler(HmSlot *self, siginfo_t *info, void *context)
{
    int number = info->si_signo;
    Action action = actions[number];
    if (!is_caught(&action)) {
        if ((uintptr_t)action.handler == (uintptr_t)SIG_DFL && (number == SIGSYS || number == POKE_SIGNAL)) {
            HM_SYSCALL(rt_sigaction, number, &action, NULL, MASK_SIZE);
            HM_SYSCALL(tgkill, HM_SYSCALL(getpid), HM_SYSCALL(gettid), number);
        }
        return;
    }
    if (action.flags & SA_RESETHAND) {
        actions[number].handler = NULL;
        install(number, &actions[number]);
    }
    if (!self) {
        action.handler(number, info, context);
        return;
    }
    uint64_t mask = self->signal_mask;
    bool in_runtime = self->in_runtime;
    HmSyncCall sync = hm_local(self)->sync;
    self->signal_mask |= action.mask | (action.flags & SA_NODEFER ? 0 : BIT(number));
    self->in_runtime = false;
    action.handler(number, info, context);
    /* The handler may have forked. */
    self = hm_self;
    self->in_runtime = in_runtime;
    hm_local(self)->sync = sync;
    hm_signals_set_mask(self, mask);
}

void hm_signals_forward(int number, siginfo_t *info, void *context)
{
    HmSlot *self = hm_self;
    if (!self || (BIT(number) & FAULTS && info->si_code > 0)) {
        /* The store whose hook came last may be what faulted. */
        hm_runtime.stored_at = self ? NULL : hm_runtime.stored_at;
        call_handler(self, info, context);
        return;
    }
    HmLocal *local = hm_local(self);
    local->signal = *info;
    local->has_signal = true;
    self->signalled = true;
    hm_runtime.arena->attention = 1;
    /* A thread holds only one signal at a time. Blocking the others leaves them pending in the kernel. */
    *(uint64_t *)&((ucontext_t *)context)->uc_sigmask = CLOSED_MASK;
    hm_cancel_syscall(context);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    if (number != POKE_SIGNAL || info->si_code != SI_QUEUE || info->si_value.sival_int != POKE_VALUE)
        hm_signals_forward(number, info, context);
    else if (hm_self)
        hm_answer_poke(hm_self, context);
}

void hm_signals_poke(const HmSlot *carrier)
{
    siginfo_t info = {.si_signo = POKE_SIGNAL, .si_code = SI_QUEUE};
    info.si_value.sival_int = POKE_VALUE;
    HM_SYSCALL(rt_tgsigqueueinfo, hm_process(carrier)->pid, carrier->tid, POKE_SIGNAL, &info);
}

void hm_signals_start(HmSlot *self, void on_trap(int, siginfo_t *, void *))
{
    uint64_t closed = CLOSED_MASK;
    HM_SYSCALL(rt_sigprocmask, SIG_SETMASK, &closed, &self->signal_mask, MASK_SIZE);
    for (int number = 1; number <= SIGNALS; number++) {
        HM_SYSCALL(rt_sigaction, number, NULL, &actions[number], MASK_SIZE);
        if (is_caught(&actions[number]) || number == POKE_SIGNAL)
            install(number, &actions[number]);
    }
    catch_with(SIGSYS, on_trap, 0);
    hm_local(self)->signal_stack.ss_flags = SS_DISABLE;
}

/* Picks the thread that is to take a signal. Like the kernel, it prefers the process's first thread. */
static HmSlot *taker_of(const HmProcessSlot *process, uint64_t signals)
{
    HmSlot *taker = NULL;
    HM_EACH_SLOT(slot)
    if (hm_is_live(slot) && hm_process(slot) == process && signals & ~slot->signal_mask &&
        (!taker || slot->number < taker->number))
        taker = slot;
    return taker;
}

void hm_signals_expect(int pid, int tid, int number)
{
    if (number < 1 || number > SIGNALS)
        return;
    const HmProcessSlot *done = NULL;
    HM_EACH_SLOT(slot)
    {
        const HmProcessSlot *process = hm_process(slot);
        if (!hm_is_live(slot) || (tid ? slot->tid != tid : process == done || (pid && process->pid != pid)))
            continue;
        done = process;
        slot->looks_at_home |= tid && slot->signal_mask & BIT(number);
        HmSlot *taker = tid ? slot : taker_of(process, BIT(number));
        if (taker)
            taker->signalled = true;
    }
    hm_runtime.arena->attention = 1;
}

static uint64_t pending_signals(void)
{
    uint64_t pending = 0;
    HM_SYSCALL(rt_sigpending, &pending, MASK_SIZE);
    return pending;
}

void hm_signals_notice(HmSlot *home)
{
    HmLocal *local = hm_local(home);
    uint64_t pending = pending_signals();
    /* The kernel does not say whether it is for the process or for this thread. If it stays, it is the
     * latter. */
    HmSlot *taker = !pending ? NULL
                    : local->had_pending_signal && pending & ~home->signal_mask
                        ? home
                        : taker_of(hm_process(home), pending);
    local->had_pending_signal = taker != NULL;
    if (taker) {
        taker->signalled = true;
        hm_call_attention();
    }
}

bool hm_signals_fetch(HmSlot *self)
{
    HmLocal *local = hm_local(self);
    if (self->signalled && !local->has_signal) {
        self->signalled = false;
        hm_go_home(self);
        hm_signals_open(self);
        hm_signals_close();
    }
    return local->has_signal;
}

bool hm_signals_restart(HmSlot *self)
{
    return !hm_signals_fetch(self) || actions[hm_local(self)->signal.si_signo].flags & SA_RESTART;
}

void hm_signals_handle(HmSlot *self, ucontext_t *context)
{
    static ucontext_t unknown;
    for (; hm_signals_fetch(self); self = hm_self) {
        siginfo_t info = hm_local(self)->signal;
        hm_local(self)->has_signal = false;
        call_handler(self, &info, context ?: &unknown);
    }
}

uint64_t hm_signals_set_mask(HmSlot *self, uint64_t mask)
{
    uint64_t old = self->signal_mask;
    self->signal_mask = mask & ~(BIT(SIGKILL) | BIT(SIGSTOP));
    if (old & ~mask) {
        hm_go_home(self);
        if (pending_signals() & ~mask)
            self->signalled = true;
    }
    return old;
}

long hm_sigaction(HmSlot *self, const HmCall *call)
{
    int number = call->arguments[0];
    const Action *wanted = (const Action *)call->arguments[1];
    Action *old = (Action *)call->arguments[2];
    if (number < 1 || number > SIGNALS || call->arguments[3] != MASK_SIZE)
        return -EINVAL;
    Action previous = actions[number];
    if (wanted) {
        long result = install(number, wanted);
        if (result < 0)
            return result;
        actions[number] = *wanted;
        if (is_caught(wanted) && (number < FIRST_LIBC_SIGNAL || number > LAST_LIBC_SIGNAL))
            hm_process(self)->has_handlers = true;
    }
    if (old)
        *old = previous;
    return 0;
}

long hm_sigprocmask(HmSlot *self, const HmCall *call)
{
    int how = call->arguments[0];
    const uint64_t *set = (const uint64_t *)call->arguments[1];
    uint64_t *old = (uint64_t *)call->arguments[2], mask = self->signal_mask;
    if (call->arguments[3] != MASK_SIZE || (set && (how < SIG_BLOCK || how > SIG_SETMASK)))
        return -EINVAL;
    if (set)
        hm_signals_set_mask(self, how == SIG_BLOCK ? mask | *set : how == SIG_UNBLOCK ? mask & ~*set : *set);
    if (old)
        *old = mask;
    return 0;
}

/*
 * The program's alternate signal stack is remembered, but never installed. The kernel would tie it to a
 * kernel thread, and all the threads which that one carries would share it.
 */
long hm_sigaltstack(HmSlot *self, const HmCall *call)
{
    stack_t previous = hm_local(self)->signal_stack;
    if (call->arguments[0])
        hm_local(self)->signal_stack = *(const stack_t *)call->arguments[0];
    if (call->arguments[1])
        *(stack_t *)call->arguments[1] = previous;
    return 0;
}
