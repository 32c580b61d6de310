/*
 * Keeps the cost to the program low. Windows draw on an allowance that grows with the program's CPU time. And
 * as every context switch must stop and start the clock, a program that switches often is sampled in bursts.
 */
#pragma once

#include "capture/procfs.h"
#include "capture/runners.h"
#include "capture/sampler.h"

enum {
    HM_PACED_THREADS = 3,
    HM_FAST_CLOCK_FACTOR = 4,
};

/* The first two are the sampler's events. */
typedef enum {
    HM_CLOCK_STEADY,
    HM_CLOCK_FAST, /* for bursts; an inherited event's period cannot be changed, so it is a second event */
    HM_CLOCK_NONE,
} HmClock;

typedef struct {
    double allowance;     /* nanoseconds of the program's time that windows may still take */
    uint64_t next_window; /* none may open before */
    uint64_t last_credit;

    double switch_rate; /* for each nanosecond that a thread runs */
    double duty;        /* the part of the time that the clock runs */
    HmClock clock;
    uint64_t burst;     /* nanoseconds */
    uint64_t next_turn; /* when the clock is next stopped or started */
    struct {
        uint32_t pid, tid;
        HmSchedule schedule;
    } gauges[HM_PACED_THREADS];
} HmPacing;

HmPacing hm_pacing_start(void);

void hm_pacing_credit_sample(HmPacing *pacing, uint64_t weight);
bool hm_pacing_allows_window(HmPacing *pacing, uint64_t now);

/* `length` is how long it was open, and `work` the recorder's own CPU time in opening and closing it. */
void hm_pacing_charge_window(HmPacing *pacing, uint64_t now, uint64_t length, uint64_t work,
                             uint32_t threads);
void hm_pacing_charge_trap(HmPacing *pacing);

/* Starts or ends a burst, if that is due. */
void hm_pacing_turn(HmPacing *pacing, HmSampler *sampler, const HmRunners *runners, uint64_t now);

/* The part of the time that a clock may run, in a program that switches so often. At 1 it is the steady
 * clock. */
double hm_pacing_duty(double switch_rate);
