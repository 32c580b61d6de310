/* The program's clocks and alarms follow the model's clock. libc reads the real ones without a system call.
 */
#include <errno.h>
#include <sys/time.h>

#include "inject/model/access.h"
#include "inject/model/calls.h"
#include "inject/model/next.h"

/* The same in every run, so that arithmetic on times rounds the same way. */
#define MONOTONIC_START (1000 * HM_SECOND)

enum {
    READING_NANOSECONDS = 20
};

HM_DEFINE_NEXT(clock_gettime)

static uint64_t start_of(clockid_t clock)
{
    switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_TAI:
        return hm_runtime.arena->epoch;
    case CLOCK_PROCESS_CPUTIME_ID:
    case CLOCK_THREAD_CPUTIME_ID:
        return 0;
    default:
        return MONOTONIC_START;
    }
}

static bool is_modelled(clockid_t clock)
{
    return hm_runtime.owns_clocks && clock >= 0 && clock <= CLOCK_TAI;
}

static uint64_t now_by(clockid_t clock)
{
    return is_modelled(clock) ? start_of(clock) + hm_runtime.arena->clock : hm_real_time(clock);
}

uint64_t hm_deadline_after(const struct timespec *span)
{
    return span ? hm_runtime.arena->clock + hm_nanoseconds(span) : HM_NEVER;
}

uint64_t hm_deadline_at(clockid_t clock, const struct timespec *time)
{
    if (!time)
        return HM_NEVER;
    uint64_t then = hm_nanoseconds(time);
    return hm_runtime.arena->clock + then - hm_least(now_by(clock), then);
}

struct timespec hm_time_until(uint64_t deadline)
{
    return hm_timespec(deadline - hm_least(hm_runtime.arena->clock, deadline));
}

long hm_call_clock(__attribute__((unused)) HmSlot *self, const HmCall *call)
{
    if (!is_modelled(call->arguments[0]) || !call->arguments[1])
        return hm_syscall(call);
    *(struct timespec *)call->arguments[1] = hm_timespec(now_by(call->arguments[0]));
    return 0;
}

static int read_clock(clockid_t clock, struct timespec *now)
{
    if (!hm_self || !is_modelled(clock))
        return next_clock_gettime()(clock, now);
    hm_settle_store();
    hm_spend(HM_STORE_TICKS, 0);
    hm_runtime.arena->clock += READING_NANOSECONDS;
    *now = hm_timespec(now_by(clock));
    return 0;
}

HM_EXPORT __typeof__(clock_gettime) clock_gettime __attribute__((alias("read_clock")));

void hm_clocks_start(void)
{
    hm_runtime.owns_clocks = dlsym(RTLD_DEFAULT, "clock_gettime") == (void *)read_clock;
}

/* Under other names, since libc's declarations forbid the null pointers that its functions accept. */
static int read_time_of_day(struct timeval *now, void *zone)
{
    struct timespec exact;
    read_clock(CLOCK_REALTIME, &exact);
    if (now)
        *now = (struct timeval){exact.tv_sec, exact.tv_nsec / HM_MICROSECOND};
    if (zone)
        *(struct timezone *)zone = (struct timezone){0};
    return 0;
}

static time_t read_seconds(time_t *seconds)
{
    struct timespec now;
    read_clock(CLOCK_REALTIME_COARSE, &now);
    return seconds ? *seconds = now.tv_sec : now.tv_sec;
}

static int read_utc(struct timespec *now, int base)
{
    return base == TIME_UTC && read_clock(CLOCK_REALTIME, now) == 0 ? base : 0;
}

HM_EXPORT __typeof__(gettimeofday) gettimeofday __attribute__((alias("read_time_of_day")));
HM_EXPORT __typeof__(time) time __attribute__((alias("read_seconds")));
HM_EXPORT __typeof__(timespec_get) timespec_get __attribute__((alias("read_utc")));

static uint64_t from_timeval(struct timeval time)
{
    return hm_nanoseconds(&(struct timespec){time.tv_sec, time.tv_usec * HM_MICROSECOND});
}

static struct timeval to_timeval(uint64_t nanoseconds)
{
    uint64_t microseconds = (nanoseconds + HM_MICROSECOND - 1) / HM_MICROSECOND;
    return (struct timeval){microseconds / 1000000, microseconds % 1000000};
}

/* Returns the old setting. `wanted` may be NULL. */
static struct itimerval swap_alarm(HmProcessSlot *process, const struct itimerval *wanted)
{
    uint64_t now = hm_runtime.arena->clock;
    uint64_t left = process->alarm == HM_NEVER ? 0 : process->alarm > now ? process->alarm - now : 1;
    struct itimerval old = {to_timeval(process->alarm_interval), to_timeval(left)};
    if (wanted) {
        uint64_t span = from_timeval(wanted->it_value);
        process->alarm = span ? now + span : HM_NEVER;
        process->alarm_interval = span ? from_timeval(wanted->it_interval) : 0;
        hm_note_deadline(process->alarm);
    }
    return old;
}

bool hm_lend_alarm(HmProcessSlot *process)
{
    if (hm_runtime.arena->live_threads > 1 || process->alarm == HM_NEVER)
        return false;
    struct itimerval timer = swap_alarm(process, NULL);
    timer.it_value = to_timeval(from_timeval(timer.it_value) + 10 * HM_MILLISECOND);
    HM_SYSCALL(setitimer, ITIMER_REAL, &timer);
    return true;
}

void hm_recall_alarm(void)
{
    HM_SYSCALL(setitimer, ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = 0});
}

static long use_kernel_timer(HmSlot *self, const HmCall *call)
{
    hm_process(self)->has_kernel_timers = true;
    hm_remark(self, HM_REMARK_KERNEL_TIMER);
    return hm_syscall(call);
}

long hm_call_alarm(HmSlot *self, const HmCall *call)
{
    const long *given = call->arguments;
    if (call->number == SYS_alarm) {
        struct itimerval wanted = {.it_value.tv_sec = (unsigned)given[0]};
        struct timeval left = swap_alarm(hm_process(self), &wanted).it_value;
        return left.tv_sec + (left.tv_usec > 0);
    }
    bool sets = call->number == SYS_setitimer;
    if ((int)given[0] != ITIMER_REAL)
        return sets ? use_kernel_timer(self, call) : hm_syscall(call);
    struct itimerval old = swap_alarm(hm_process(self), sets ? (const struct itimerval *)given[1] : NULL);
    if (given[sets ? 2 : 1])
        *(struct itimerval *)given[sets ? 2 : 1] = old;
    return 0;
}

/* The kernel does not know the model's clocks, so an absolute time becomes a span. */
long hm_call_set_timer(HmSlot *self, const HmCall *call)
{
    const struct itimerspec *given = (const struct itimerspec *)call->arguments[2];
    if (!given || !(call->arguments[1] & TIMER_ABSTIME) || !hm_runtime.owns_clocks ||
        !hm_nanoseconds(&given->it_value))
        return use_kernel_timer(self, call);
    bool is_date = hm_nanoseconds(&given->it_value) > hm_runtime.arena->epoch / 2;
    uint64_t deadline = hm_deadline_at(is_date ? CLOCK_REALTIME : CLOCK_MONOTONIC, &given->it_value);
    struct itimerspec span = {given->it_interval, hm_time_until(deadline + 1)};
    return use_kernel_timer(
        self, &(HmCall){call->number, {call->arguments[0], 0, (long)&span, call->arguments[3]}});
}
