/* Every system call of a modelled thread arrives here, as a SIGSYS, through Syscall User Dispatch. */
#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "inject/model/calls.h"
#include "inject/model/emit.h"
#include "inject/model/run_token.h"
#include "inject/model/scheduler.h"
#include "inject/model/signals.h"
#include "inject/model/watchdog.h"

enum {
    DISPATCHED = 2, /* SYS_USER_DISPATCH, which libc's headers lack */
    CALL_TICKS = HM_SHORTEST_TURN / 2,
};

long hm_trap_syscalls(void)
{
    return HM_SYSCALL(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, __ehdr_start,
                      (uintptr_t)__etext - (uintptr_t)__ehdr_start, NULL);
}

long hm_really(HmSlot *self, const HmCall *call)
{
    HmArena *arena = hm_runtime.arena;
    HmProcessSlot *process = hm_process(self);
    HmLocal *local = hm_local(self);
    bool lends_alarm = hm_lend_alarm(process);
    hm_go_home(self);
    hm_enter_kernel(self);
    if (!local->has_signal)
        hm_signals_open(self);
    long result = hm_syscall_unless(call, &local->has_signal);
    hm_signals_close();
    hm_leave_kernel(self);
    if (lends_alarm) {
        hm_recall_alarm();
        if (local->has_signal && local->signal.si_signo == SIGALRM && local->signal.si_code == SI_KERNEL)
            process->alarm = process->alarm_interval ? arena->clock + process->alarm_interval : HM_NEVER;
    }
    hm_note_world_changed();
    return result;
}

static long name_thread(HmSlot *self, const HmCall *call)
{
    long result = hm_really(self, call);
    if (call->arguments[0] == PR_SET_NAME)
        hm_tell_name(self);
    return result;
}

static long carry_out(HmSlot *self, const HmCall *call, const ucontext_t *context)
{
    switch (call->number) {
    case SYS_futex:
        return hm_call_futex(self, call);
    case SYS_sched_yield:
        hm_runtime.ticks = 0;
        return 0;
    case SYS_getpid:
    case SYS_getppid:
    case SYS_mprotect:
    case SYS_madvise:
        return hm_syscall(call);
    case SYS_gettid:
        return self->tid;
    case SYS_prctl:
        return name_thread(self, call);

    case SYS_mmap:
    case SYS_munmap:
    case SYS_mremap:
    case SYS_brk:
    case SYS_shmat:
        return hm_call_map(self, call);

    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
    case SYS_vfork:
        return hm_call_clone(self, call, context);
    case SYS_exit:
    case SYS_exit_group:
        return hm_call_exit(self, call);
    case SYS_execve:
    case SYS_execveat:
        return hm_call_exec(self, call);
    case SYS_kill:
    case SYS_tkill:
    case SYS_tgkill:
    case SYS_rt_sigqueueinfo:
    case SYS_rt_tgsigqueueinfo:
        return hm_call_kill(self, call);
    case SYS_wait4:
    case SYS_waitid:
        return hm_call_wait(self, call);

    case SYS_rt_sigaction:
        return hm_sigaction(self, call);
    case SYS_rt_sigprocmask:
        return hm_sigprocmask(self, call);
    case SYS_sigaltstack:
        return hm_sigaltstack(self, call);
    case SYS_rt_sigtimedwait:
        return hm_call_sigwait(self, call);
    case SYS_rt_sigsuspend:
        return hm_call_suspend(self, (const uint64_t *)call->arguments[0]);
    case SYS_pause:
        return hm_call_suspend(self, &self->signal_mask);

    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return hm_call_sleep(self, call);
    case SYS_clock_gettime:
        return hm_call_clock(self, call);
    case SYS_alarm:
    case SYS_setitimer:
    case SYS_getitimer:
        return hm_call_alarm(self, call);
    case SYS_timer_settime:
    case SYS_timerfd_settime:
        return hm_call_set_timer(self, call);
    case SYS_sched_getaffinity:
    case SYS_sched_setaffinity:
        return hm_call_affinity(self, call);

    case SYS_read:
    case SYS_readv:
    case SYS_accept:
    case SYS_accept4:
        return hm_call_transfer(self, call, POLLIN, 0);
    case SYS_recvfrom:
        return hm_call_transfer(self, call, POLLIN, call->arguments[3]);
    case SYS_recvmsg:
        return hm_call_transfer(self, call, POLLIN, call->arguments[2]);
    case SYS_write:
    case SYS_writev:
        return hm_call_transfer(self, call, POLLOUT, 0);
    case SYS_sendto:
        return hm_call_transfer(self, call, POLLOUT, call->arguments[3]);
    case SYS_sendmsg:
        return hm_call_transfer(self, call, POLLOUT, call->arguments[2]);
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return hm_call_poll(self, call);
    default:
        return hm_really(self, call);
    }
}

/* Whether SA_RESTART applies to it, as signal(7) has it. */
static bool can_restart(const HmCall *call)
{
    static const long never[] = {SYS_pause,        SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_nanosleep,
                                 SYS_poll,         SYS_ppoll,         SYS_select,          SYS_pselect6,
                                 SYS_epoll_wait,   SYS_epoll_pwait,   SYS_clock_nanosleep, SYS_msgrcv,
                                 SYS_msgsnd,       SYS_semop,         SYS_semtimedop,      SYS_io_getevents,
                                 SYS_epoll_pwait2, SYS_close};
    for (size_t i = 0; i < sizeof never / sizeof *never; i++)
        if (call->number == never[i])
            return false;
    return call->number != SYS_futex || !call->arguments[3];
}

void hm_on_trap(int number, siginfo_t *info, void *context)
{
    if (info->si_code != DISPATCHED) {
        hm_signals_forward(number, info, context);
        return;
    }
    HmCall call = hm_trapped_call(context);
    bool was_in_runtime = hm_self->in_runtime;
    hm_self->in_runtime = true;
    hm_settle_store();
    hm_runtime.arena->clock += HM_KERNEL_NANOSECONDS;
    hm_runtime.ticks -= CALL_TICKS;
    long result = carry_out(hm_self, &call, context);
    /* hm_self is read again, since in the child of a fork it points to a new slot. */
    if (hm_runtime.ticks <= 0)
        hm_yield(hm_self);
    /*
     * The result is set before any signal handler runs, as the kernel does it. From version 2.41, glibc
     * cancels a thread only if its handler finds it at the system call instruction.
     */
    if (result == HM_NOT_STARTED || (result == -EINTR && can_restart(&call) && hm_signals_restart(hm_self)))
        hm_repeat_call(context);
    else
        hm_set_call_result(context, result);
    hm_signals_handle(hm_self, context);
    hm_settle_store();
    hm_self->in_runtime = was_in_runtime;
}
