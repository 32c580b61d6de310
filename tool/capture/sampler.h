/*
 * Clock samples and news of tasks and mappings, for some threads and all that they go on to start. The kernel
 * copies the events into each new thread, and they all write to one ring for each CPU.
 */
#pragma once

#include <poll.h>

#include "capture/records.h"

typedef enum {
    HM_CLOCK_STEADY,
    HM_CLOCK_FAST, /* for bursts; an inherited event's period cannot be changed, so it is a second event */
    HM_CLOCK_NONE,
} HmClock;

enum {
    HM_FAST_CLOCK_FACTOR = 4
};

typedef struct HmSampler HmSampler;

HmSampler *hm_sampler_new(uint64_t period, uint64_t register_mask, GError **error);
void hm_sampler_free(HmSampler *sampler);

/* Starts at once, or at the thread's next exec. Returns 0 or an errno. */
int hm_sampler_follow(HmSampler *sampler, uint32_t tid, bool from_exec);

/* Chooses the one clock that runs; the news goes on. Where descriptors ran short, the steady one serves as
 * both. */
void hm_sampler_run_clock(HmSampler *sampler, HmClock clock);

/* Whether any followed thread or descendant is alive. */
bool hm_sampler_has_tasks(HmSampler *sampler);

/*
 * The period of the clock that took a sample. It is 0 for a sample to be dropped: a thread that starts during
 * an attach can get each clock twice.
 */
uint64_t hm_sampler_period_of(HmSampler *sampler, const HmRecord *sample);
void hm_sampler_forget_thread(HmSampler *sampler, uint32_t tid);

/* Appends a struct pollfd for each ring; it is ready when the ring is filling up. */
void hm_sampler_add_poll_fds(const HmSampler *sampler, GArray *fds);

void hm_sampler_drain(HmSampler *sampler, HmRecords *records);
