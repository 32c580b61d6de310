/*
 * The program's CPU time as the kernel counts it, which the report holds its samples against.
 *
 * /proc has the split into user and kernel time, and goes on counting while the recorder is detached. But it
 * loses a process that no followed parent waits for. The sampler's events count every task, so they fill in
 * that.
 */
#pragma once

#include "os/procfs.h"
#include "sources/perf/feed.h"

/* Starts as zeros. */
typedef struct {
    bool started;
    HmProcessTime baseline, in_proc; /* the second is since the first, and never falls */
    HmProcessTime detached;          /* the part of it that passed while the recorder was */
    uint64_t in_events, events_read; /* in all, and what the present events had counted when last read */
    uint64_t next_reading;
} HmCpuTime;

/* Gives a coverage event. `was_detached` says where the recorder has been since the last reading. */
HmEvent hm_cpu_time_read(HmCpuTime *time, HmFeed *feed, bool was_detached);

/* Whether enough time has passed to pay for another reading. */
bool hm_cpu_time_is_due(const HmCpuTime *time, const HmJournal *journal);
