/* System calls that would sleep are tried without sleeping, until they succeed or their virtual time is up.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/sock_diag.h>
#include <poll.h>
#include <string.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "inject/model/calls.h"
#include "inject/model/run_token.h"
#include "inject/model/scheduler.h"
#include "inject/model/signals.h"

static const struct timespec no_time;

static bool is_valid(const struct timespec *time)
{
    return time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < (long)HM_SECOND;
}

long hm_call_sleep(HmSlot *self, const HmCall *call)
{
    bool has_clock = call->number == SYS_clock_nanosleep;
    bool absolute = has_clock && call->arguments[1] & TIMER_ABSTIME;
    const struct timespec *time = (const struct timespec *)call->arguments[has_clock ? 2 : 0];
    struct timespec *left = (struct timespec *)call->arguments[has_clock ? 3 : 1];
    if (!time || !is_valid(time))
        return hm_syscall(call);
    uint64_t deadline = absolute ? hm_deadline_at(call->arguments[0], time) : hm_deadline_after(time);
    if (hm_wait(self, (HmWait){.kind = HM_WAIT_SLEEP, .deadline = deadline}, NULL, NULL) != -EINTR)
        return 0;
    if (left && !absolute)
        *left = hm_time_until(deadline);
    return -EINTR;
}

/* The watchdog's signal can interrupt even a call that does not sleep, at a moment that no two runs share. */
static long call_undisturbed(const HmCall *call)
{
    long result;
    while ((result = hm_syscall(call)) == -EINTR)
        continue;
    return result;
}

static bool is_ready(void *descriptor)
{
    return call_undisturbed(&(HmCall){SYS_poll, {(long)descriptor, 1}}) != 0;
}

static uint64_t socket_deadline(int fd, short events)
{
    struct timeval limit = {0};
    socklen_t size = sizeof limit;
    HM_SYSCALL(getsockopt, fd, SOL_SOCKET, events == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO, &limit, &size);
    struct timespec span = {limit.tv_sec, limit.tv_usec * HM_MICROSECOND};
    return hm_deadline_after(span.tv_sec || span.tv_nsec ? &span : NULL);
}

static bool would_sleep(struct pollfd *descriptor, int flags)
{
    if (descriptor->fd < 0 || flags & (MSG_DONTWAIT | MSG_ERRQUEUE | MSG_OOB) || is_ready(descriptor))
        return false;
    long mode = HM_SYSCALL(fcntl, descriptor->fd, F_GETFL);
    return !(mode & O_NONBLOCK) && (mode & O_ACCMODE) != (descriptor->events == POLLIN ? O_WRONLY : O_RDONLY);
}

/* A socket takes data until it is full, though poll calls it writable only while it is far emptier. */
static bool fits_in_socket(int fd, size_t size)
{
    uint32_t memory[SK_MEMINFO_VARS] = {0};
    HM_SYSCALL(getsockopt, fd, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){sizeof memory});
    return memory[SK_MEMINFO_WMEM_ALLOC] + size < memory[SK_MEMINFO_SNDBUF] &&
           memory[SK_MEMINFO_WMEM_QUEUED] + size < memory[SK_MEMINFO_SNDBUF];
}

long hm_call_transfer(HmSlot *self, const HmCall *call, short events, int flags)
{
    struct pollfd descriptor = {.fd = call->arguments[0], .events = events};
    bool is_empty = (call->number == SYS_read || call->number == SYS_write) && !call->arguments[2];
    size_t least_size = call->number == SYS_write || call->number == SYS_sendto ? call->arguments[2] : 0;
    if (!is_empty && would_sleep(&descriptor, flags) &&
        !(events == POLLOUT && fits_in_socket(descriptor.fd, least_size))) {
        HmWait wait = {.kind = HM_WAIT_WORLD, .deadline = socket_deadline(descriptor.fd, events)};
        long outcome = hm_wait(self, wait, is_ready, &descriptor);
        if (outcome < 0)
            return outcome == -ETIMEDOUT ? -EAGAIN : outcome;
    }
    return hm_really(self, call);
}

typedef struct {
    HmSlot *self;
    HmCall call; /* changed so that it does not sleep */
    long result;
    fd_set sets[3]; /* what a select was asked, which it overwrites */
} Attempt;

static bool finds_something(void *context)
{
    Attempt *attempt = context;
    attempt->result = call_undisturbed(&attempt->call);
    return attempt->result != 0;
}

static void copy_sets(Attempt *attempt, bool restore)
{
    size_t size = (attempt->call.arguments[0] + NFDBITS - 1) / NFDBITS * sizeof(fd_mask);
    for (int i = 0; i < 3; i++) {
        void *given = (void *)attempt->call.arguments[1 + i], *kept = &attempt->sets[i];
        if (given)
            memcpy(restore ? given : kept, restore ? kept : given, size);
    }
}

static bool selects_something(void *attempt)
{
    copy_sets(attempt, true);
    return finds_something(attempt);
}

static uint64_t deadline_in_milliseconds(int milliseconds)
{
    struct timespec span = hm_timespec(milliseconds * HM_MILLISECOND);
    return hm_deadline_after(milliseconds < 0 ? NULL : &span);
}

/* `mask` may be NULL. */
static long wait_under_mask(HmSlot *self, HmWait wait, const uint64_t *mask, HmWaitTest *is_over,
                            void *context)
{
    uint64_t old = hm_signals_set_mask(self, mask ? *mask : self->signal_mask);
    long outcome = hm_wait(self, wait, is_over, context);
    hm_signals_set_mask(self, old);
    return outcome;
}

static long call_select(HmSlot *self, const HmCall *call)
{
    const long *given = call->arguments;
    if ((int)given[0] < 0 || (int)given[0] > FD_SETSIZE)
        return hm_really(self, call);
    struct timespec zero = {0}, *time = (struct timespec *)given[4];
    long unit = call->number == SYS_select ? HM_MICROSECOND : 1;
    uint64_t deadline =
        hm_deadline_after(time ? &(struct timespec){time->tv_sec, time->tv_nsec * unit} : NULL);
    const uint64_t *mask = call->number == SYS_pselect6 && given[5] ? *(const uint64_t **)given[5] : NULL;
    Attempt attempt = {.call = {SYS_pselect6, {(int)given[0], given[1], given[2], given[3], (long)&zero}}};
    copy_sets(&attempt, false);
    HmWait wait = {.kind = HM_WAIT_WORLD, .deadline = deadline};
    long outcome = wait_under_mask(self, wait, mask, selects_something, &attempt);
    if (time) {
        *time = hm_time_until(deadline);
        time->tv_nsec /= unit;
    }
    if (outcome == -EINTR)
        copy_sets(&attempt, true);
    return outcome == -ETIMEDOUT ? 0 : outcome ?: attempt.result;
}

long hm_call_poll(HmSlot *self, const HmCall *call)
{
    if (call->number == SYS_select || call->number == SYS_pselect6)
        return call_select(self, call);
    const long *given = call->arguments;
    Attempt attempt = {.call = {SYS_poll, {given[0], given[1]}}};
    HmWait wait = {.kind = HM_WAIT_WORLD};
    long mask = 0;
    if (call->number == SYS_poll) {
        wait.deadline = deadline_in_milliseconds(given[2]);
    } else if (call->number == SYS_ppoll) {
        wait.deadline = hm_deadline_after((const struct timespec *)given[2]);
        mask = given[3];
    } else {
        attempt.call = (HmCall){SYS_epoll_wait, {given[0], given[1], given[2]}};
        wait.deadline = deadline_in_milliseconds(given[3]);
        mask = call->number == SYS_epoll_pwait ? given[4] : 0;
    }
    long outcome = wait_under_mask(self, wait, (const uint64_t *)mask, finds_something, &attempt);
    return outcome == -ETIMEDOUT ? 0 : outcome ?: attempt.result;
}

static bool finds_child(void *context)
{
    Attempt *attempt = context;
    const siginfo_t *info = (const siginfo_t *)attempt->call.arguments[2];
    return finds_something(attempt) || (attempt->call.number == SYS_waitid && info->si_pid);
}

long hm_call_wait(HmSlot *self, const HmCall *call)
{
    siginfo_t unwanted;
    Attempt attempt = {.call = *call};
    long *arguments = attempt.call.arguments, *options = &arguments[call->number == SYS_waitid ? 3 : 2];
    if (*options & WNOHANG)
        return hm_really(self, call);
    *options |= WNOHANG;
    if (call->number == SYS_waitid && !arguments[2])
        arguments[2] = (long)&unwanted;
    return hm_wait(self, (HmWait){.kind = HM_WAIT_CHILD, .deadline = HM_NEVER}, finds_child, &attempt)
               ?: attempt.result;
}

static bool finds_signal(void *context)
{
    Attempt *attempt = context;
    hm_go_home(attempt->self);
    return finds_something(attempt) && attempt->result != -EAGAIN;
}

long hm_call_sigwait(HmSlot *self, const HmCall *call)
{
    Attempt attempt = {.self = self, .call = *call};
    attempt.call.arguments[2] = (long)&no_time;
    bool for_child = *(const uint64_t *)call->arguments[0] == 1ULL << (SIGCHLD - 1);
    HmWait wait = {.kind = for_child ? HM_WAIT_CHILD : HM_WAIT_WORLD,
                   .deadline = hm_deadline_after((const struct timespec *)call->arguments[2])};
    long outcome = hm_wait(self, wait, finds_signal, &attempt);
    return outcome == -ETIMEDOUT ? -EAGAIN : outcome ?: attempt.result;
}

long hm_call_suspend(HmSlot *self, const uint64_t *mask)
{
    return wait_under_mask(self, (HmWait){.kind = HM_WAIT_SLEEP, .deadline = HM_NEVER}, mask, NULL, NULL);
}
