#include "sources/perf/calibration.h"

#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "schedule/pacing.h"
#include "sources/perf/perf.h"
#include "stats/series.h"

#define TRIAL_PERIOD (HM_MILLISECOND / 8)
/* Mostly cache misses, which no short trial has: it is 0.5 us in a tight loop, and this in PostgreSQL. */
#define IDLE_SWITCH 2000.0
/*
 * Nor can this, without starting tasks in the recorder: a new task gets a copy of each event, and of each
 * CPU's, which the kernel allocates, schedules and frees. The two are set from `./dev bench churn`.
 */
#define TASK_PER_EVENT 2500.0
#define TASK_CONTEXT 10000.0
/* This cannot be timed either: a guest's debug registers are cheap to set again, until it has switched. */
#define WATCH_SWITCH_PER_CLOCK_SWITCH 0.4

enum {
    TRIALS = 11
};

/* The median leaves out the trials that something else interrupted. */
static double typical(uint64_t (*trial)(int fd), int fd)
{
    double times[TRIALS];
    for (int i = 0; i < TRIALS; i++)
        times[i] = (double)trial(fd);
    return hm_median(times, TRIALS);
}

/* In one period the longest gap between two readings of the time is the clock's interrupt. */
static uint64_t longest_gap(G_GNUC_UNUSED int fd)
{
    uint64_t longest = 0;
    for (uint64_t last = hm_now(), end = last + TRIAL_PERIOD, now; last < end; last = now) {
        now = hm_now();
        longest = MAX(longest, now - last);
    }
    return longest;
}

/* Cancels and starts a clock's timer, as a context switch does. */
static uint64_t turn_off_and_on(int fd)
{
    uint64_t before = hm_now();
    ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    return hm_now() - before;
}

static volatile uint64_t watched_word;

static uint64_t write_watched_word(G_GNUC_UNUSED int fd)
{
    uint64_t before = hm_now();
    watched_word = before;
    return hm_now() - before;
}

/* An event that cannot be opened costs the program nothing either, and times as next to nothing. */
static double time_event(struct perf_event_attr attributes, uint64_t (*trial)(int fd))
{
    attributes.disabled = 0;
    int fd = hm_perf_open(&attributes, 0, -1, -1, 0);
    double time = typical(trial, fd);
    if (fd >= 0)
        close(fd);
    return time;
}

HmCostModel hm_calibrate(void)
{
    struct perf_event_attr clock = hm_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, 0);
    clock.sample_period = TRIAL_PERIOD;
    struct perf_event_attr watch = hm_perf_attributes(PERF_TYPE_BREAKPOINT, 0, 0);
    watch.sample_period = 1;
    watch.bp_addr = (uintptr_t)&watched_word;
    watch.bp_len = sizeof watched_word;
    watch.bp_type = HW_BREAKPOINT_W;
    struct perf_event_attr nothing = hm_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, 0);

    double timer = time_event(clock, turn_off_and_on) - time_event(nothing, turn_off_and_on);
    return (HmCostModel){.sample = time_event(clock, longest_gap),
                         .trap = time_event(watch, write_watched_word),
                         .clock_switch = MAX(timer, 0),
                         .watch_switch = MAX(timer, 0) * WATCH_SWITCH_PER_CLOCK_SWITCH,
                         .idle_switch = IDLE_SWITCH,
                         .task = TASK_CONTEXT +
                                 TASK_PER_EVENT * HM_CLOCK_NONE * (double)sysconf(_SC_NPROCESSORS_ONLN)};
}
