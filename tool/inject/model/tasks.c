/* Threads and processes: their births, execs and deaths. */
#include "inject/model/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <sys/prctl.h>

#include "inject/model/calls.h"
#include "inject/model/emit.h"
#include "inject/model/run_token.h"
#include "inject/model/scheduler.h"
#include "inject/model/signals.h"
#include "inject/model/watchdog.h"

enum {
    UNBORN = -1 /* a pid */
};

HmProcessSlot *hm_claim_process(int pid, int parent)
{
    HmProcessSlot *processes = hm_runtime.arena->processes;
    for (HmProcessSlot *process = processes; process < processes + HM_SLOTS; process++)
        if (!process->pid && atomic_compare_exchange_strong(&process->pid, &(int32_t){0}, pid)) {
            *process = (HmProcessSlot){.pid = pid, .parent = parent, .alarm = HM_NEVER};
            return process;
        }
    return NULL;
}

HmSlot *hm_claim_slot(const HmProcessSlot *process)
{
    HmArena *arena = hm_runtime.arena;
    for (uint32_t i = 0; i < HM_SLOTS; i++) {
        HmSlot *slot = &arena->slots[i];
        if (slot->state != HM_SLOT_FREE ||
            !atomic_compare_exchange_strong(&slot->state, &(uint32_t){HM_SLOT_FREE}, HM_SLOT_CLAIMED))
            continue;
        *slot = (HmSlot){.state = HM_SLOT_CLAIMED, .process = process - arena->processes, .in_runtime = true};
        *hm_local(slot) = (HmLocal){.signal_stack.ss_flags = SS_DISABLE};
        for (uint32_t used = arena->slots_used; used <= i;)
            atomic_compare_exchange_strong(&arena->slots_used, &used, i + 1);
        arena->live_threads++;
        return slot;
    }
    return NULL;
}

static void free_slot(HmSlot *slot)
{
    hm_runtime.arena->live_threads--;
    slot->state = HM_SLOT_FREE;
}

void hm_tell_name(const HmSlot *self)
{
    char name[17] = "";
    HM_SYSCALL(prctl, PR_GET_NAME, name);
    hm_tell(self, (HmMessage){.kind = HM_MESSAGE_NAME}, name);
}

static void let_look(const HmSlot *self)
{
    if (hm_runtime.arena->wants_looks)
        hm_ask(self, HM_MESSAGE_LOOK);
}

static void begin_life(HmSlot *self)
{
    self->thread_pointer = hm_thread_pointer();
    hm_self = self;
    hm_trap_syscalls();
    hm_await_run_token(self);
    hm_begin_turn(self);
}

static const HmResumption *begin_thread(void *slot)
{
    HmSlot *self = slot;
    begin_life(self);
    self->in_runtime = false;
    return &hm_local(self)->resumption;
}

/* posix_spawn's child runs only libc's code until its exec, outside the model. */
static const HmResumption *begin_spawned(void *parent)
{
    hm_restore_cpus();
    hm_signals_hand_back(parent);
    return &hm_local(parent)->resumption;
}

static long admit(HmSlot *self, HmSlot *child, long tid)
{
    HmArena *arena = hm_runtime.arena;
    if (tid < 0) {
        if (child->process != self->process)
            hm_process(child)->pid = 0;
        free_slot(child);
        return tid;
    }
    if (child->process != self->process)
        hm_process(child)->pid = tid;
    child->tid = tid;
    child->number = arena->thread_count++;
    hm_tell(
        child,
        (HmMessage){.kind = HM_MESSAGE_TASK, .parent_pid = hm_process(self)->pid, .parent_tid = self->tid},
        NULL);
    hm_make_runnable(child);
    return tid;
}

static long refuse(const HmSlot *self)
{
    hm_remark(self, HM_REMARK_TOO_MANY_THREADS);
    return -EAGAIN;
}

static long start_thread(HmSlot *self, const HmCall *call, const ucontext_t *context, void *exit_word)
{
    HmSlot *child = hm_claim_slot(hm_process(self));
    if (!child)
        return refuse(self);
    child->signal_mask = self->signal_mask;
    hm_local(child)->exit_word = exit_word;
    hm_save_resumption(context, &hm_local(child)->resumption);
    return admit(self, child, hm_clone(call, begin_thread, child));
}

static long start_process(HmSlot *self, const HmCall *call)
{
    HmProcessSlot *process = hm_claim_process(UNBORN, hm_process(self)->pid);
    HmSlot *child = process ? hm_claim_slot(process) : NULL;
    if (!child) {
        if (process)
            process->pid = 0;
        return refuse(self);
    }
    process->has_handlers = hm_process(self)->has_handlers;
    child->signal_mask = self->signal_mask;
    hm_keep_to_one_cpu();
    long pid = hm_syscall(call);
    if (pid != 0)
        return admit(self, child, pid);
    begin_life(child);
    return 0;
}

long hm_call_clone(HmSlot *self, const HmCall *call, const ucontext_t *context)
{
    /* A vfork is made into a fork, since its child would otherwise run hooks in its parent's memory. */
    static const HmCall plain_fork = {SYS_fork, {0}};
    struct clone_args asked = {0};
    if (call->number == SYS_clone)
        asked = (struct clone_args){
            .flags = call->arguments[0], .stack = call->arguments[1], .child_tid = call->arguments[3]};
    else if (call->number == SYS_clone3 && call->arguments[1] >= CLONE_ARGS_SIZE_VER0)
        __builtin_memcpy(&asked, (const void *)call->arguments[0], CLONE_ARGS_SIZE_VER0);

    hm_go_home(self);
    let_look(self);
    if (asked.flags & CLONE_THREAD)
        return start_thread(self, call, context,
                            asked.flags & CLONE_CHILD_CLEARTID ? (void *)asked.child_tid : NULL);
    if (!asked.stack)
        return start_process(self, call->number == SYS_vfork || asked.flags & CLONE_VM ? &plain_fork : call);
    hm_save_resumption(context, &hm_local(self)->resumption);
    hm_self = NULL;
    long result = hm_clone(call, begin_spawned, self);
    hm_self = self;
    return result;
}

static bool is_last_thread(const HmSlot *self)
{
    HM_EACH_SLOT(slot)
    if (slot != self && hm_is_live(slot) && slot->process == self->process)
        return false;
    return true;
}

long hm_call_exit(HmSlot *self, const HmCall *call)
{
    hm_go_home(self);
    hm_tell_name(self);
    /* The slot is about to be freed, so a late signal from the watchdog could find another thread in it. */
    hm_signals_block_all();
    if (call->number == SYS_exit_group || is_last_thread(self)) {
        let_look(self);
        hm_runtime.arena->dying = call->number == SYS_exit_group ? hm_process(self)->pid : 0;
        hm_bury(hm_process(self));
    } else {
        hm_runtime.exiting = hm_local(self)->exit_word;
        if (hm_runtime.exiting)
            hm_wake(self, hm_runtime.exiting, INT_MAX, FUTEX_BITSET_MATCH_ANY);
        hm_tell(self, (HmMessage){.kind = HM_MESSAGE_EXIT}, NULL);
        free_slot(self);
    }
    hm_pass_run_token();
    return hm_syscall(call);
}

/* During an exec the process gets no turns, until it dies or its new program joins the model. */
long hm_call_exec(HmSlot *self, const HmCall *call)
{
    long missing = call->number == SYS_execve ? HM_SYSCALL(faccessat, AT_FDCWD, call->arguments[0], F_OK) : 0;
    if (missing == -ENOENT)
        return missing;
    bool lends_alarm = hm_lend_alarm(hm_process(self));
    hm_go_home(self);
    hm_enter_kernel(self);
    self->call = HM_CALL_ABANDONED;
    hm_process(self)->frozen = true;
    self->state = HM_SLOT_OUTSIDE;
    hm_prune_queue();
    hm_note_world_changed();
    hm_pass_run_token();

    hm_restore_cpus();
    hm_signals_hand_back(self);
    long result = hm_syscall(call);
    hm_signals_close();
    if (lends_alarm)
        hm_recall_alarm();

    hm_process(self)->frozen = false;
    hm_leave_kernel(self);
    HM_EACH_SLOT(slot)
    if (slot != self && slot->process == self->process && slot->state == HM_SLOT_RUNNABLE)
        hm_make_runnable(slot);
    return result;
}

static void bury_killed(const HmSlot *self, int pid)
{
    HM_EACH_SLOT(slot)
    if (hm_is_live(slot) && hm_process(slot)->pid == pid && slot->process != self->process) {
        hm_await_death(pid);
        hm_bury(hm_process(slot));
        return;
    }
}

long hm_call_kill(HmSlot *self, const HmCall *call)
{
    const long *given = call->arguments;
    bool has_both = call->number == SYS_tgkill || call->number == SYS_rt_tgsigqueueinfo;
    int pid = call->number == SYS_tkill ? 0 : given[0];
    int tid = has_both ? given[1] : call->number == SYS_tkill ? given[0] : 0;
    int number = given[has_both ? 2 : 1];
    hm_go_home(self);
    long result = hm_syscall(call);
    if (result < 0)
        return result;
    if (number == SIGKILL)
        bury_killed(self, pid);
    hm_signals_expect(pid > 0 ? pid : 0, tid, number);
    hm_note_world_changed();
    return result;
}
