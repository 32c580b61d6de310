/* Carries out the pacing on a live program: gauges it, turns its clocks, leaves it and returns, and keeps the
 * books. */
#pragma once

#include "schedule/pacing.h"
#include "sources/perf/cpu_time.h"
#include "sources/perf/detachment.h"
#include "sources/watch/gauges.h"

typedef struct {
    HmPacing pacing;
    HmFeed *feed;
    HmRecordVisitor *visit;
    const HmRunners *runners;
    HmGauges gauges;
    HmCpuTime cpu_time;
    HmDetachment *detachment; /* or NULL */
    uint64_t last_fork, last_return, next_statement;
    /* Of the recorder's CPU time. */
    uint64_t own_at_start, turn_work, detachment_work;
} HmGovernor;

/* Borrows the feed, which need not be open yet, and the runners. `visit` gets the feed's records. */
HmGovernor hm_governor_start(HmFeed *feed, HmRecordVisitor *visit, const HmRunners *runners,
                             const HmRecordOptions *options);
void hm_governor_clear(HmGovernor *governor);

/* Returns the time that the sample stands for. */
uint64_t hm_governor_add_sample(HmGovernor *governor, HmClock clock, uint32_t tid);

/* Delivers the feed's records, and does what is due. No window may be open. */
void hm_governor_step(HmGovernor *governor);

/* Finishes the feed, and states the whole cost. */
void hm_governor_finish(HmGovernor *governor);
