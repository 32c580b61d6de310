/* Cost over time, in steps of a round length. The last step also takes the remainder. */
#pragma once

#include "evidence/verdict.h"

typedef struct {
    const char *unit; /* of the times in a report: "seconds", which are nanoseconds here, or "accesses" */
    const char *cost_unit; /* "nanoseconds" of CPU time, "hitm" or "transfers" */
    uint64_t start, end, step;
    uint32_t steps;
    /* Each is a series: a cost for each step, or NULL while all are 0. */
    uint64_t *total;                            /* all that shares are parts of */
    uint64_t *by_sharing[HM_SHARING_MIXED + 1]; /* the sums of the profile's lines */
} HmTimeline;

/* NULL if no time passes between the two, as in a perf.data whose samples have none. */
HmTimeline *hm_timeline_new(uint64_t start, uint64_t end, const char *unit, const char *cost_unit);
void hm_timeline_free(HmTimeline *timeline);

/* Both do nothing without a timeline. The caller frees a series of its own. */
void hm_timeline_add(const HmTimeline *timeline, uint64_t **series, uint64_t time, uint64_t cost);
void hm_timeline_add_total(HmTimeline *timeline, uint64_t time, uint64_t cost);

/* Adds a line's series to the sum for its verdict. */
void hm_timeline_add_line(HmTimeline *timeline, HmSharing sharing, const uint64_t *series);
