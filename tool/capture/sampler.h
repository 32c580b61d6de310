/*
 * Clock samples and news of tasks and mappings, for some threads and all that they go on to start. The kernel
 * copies the events into each new thread, and they all write to one ring for each CPU.
 */
#pragma once

#include <poll.h>

#include "capture/records.h"

typedef struct HmSampler HmSampler;

HmSampler *hm_sampler_new(uint64_t period, uint64_t register_mask, GError **error);
void hm_sampler_free(HmSampler *sampler);

/* Starts at once, or at the thread's next exec. Returns 0 or an errno. */
int hm_sampler_follow(HmSampler *sampler, uint32_t tid, bool from_exec);

/* Stops or restarts the clock. The news goes on. */
void hm_sampler_run_clock(HmSampler *sampler, bool running);

/* Whether any followed thread or descendant is alive. */
bool hm_sampler_has_tasks(HmSampler *sampler);

/* Whether a sample comes from a second clock on its thread, which one started during an attach can get. */
bool hm_sampler_is_duplicate(HmSampler *sampler, const HmRecord *sample);
void hm_sampler_forget_thread(HmSampler *sampler, uint32_t tid);

/* Appends a struct pollfd for each ring; it is ready when the ring is filling up. */
void hm_sampler_add_poll_fds(const HmSampler *sampler, GArray *fds);

void hm_sampler_drain(HmSampler *sampler, HmRecords *records);
