/* What sampling costs depends on how the program runs. A few of its busy threads are gauged to learn that. */
#pragma once

#include "os/procfs.h"
#include "schedule/cost_model.h"
#include "schedule/runners.h"

enum {
    HM_GAUGED_THREADS = 3
};

/* Starts as zeros. */
typedef struct {
    struct {
        uint32_t pid, tid;
        HmSchedule schedule;
        uint64_t sampled; /* the weight of its samples since then */
    } threads[HM_GAUGED_THREADS];
    double running, sampled; /* fading sums, since one burst says little of the user part */
} HmGauges;

void hm_gauges_add_sample(HmGauges *gauges, uint32_t tid, uint64_t weight);

/* For after a time in which they ran and could not be sampled. */
void hm_gauges_forget_threads(HmGauges *gauges);

/* Updates `workload` from the threads chosen last time, and chooses the first of `runners`, which are
 * HmRunner. */
void hm_gauges_read(HmGauges *gauges, const GArray *runners, HmWorkload *workload);
