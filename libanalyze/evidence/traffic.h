/*
 * Which of a line's fields belong together, because moving them apart would save no misses.
 *
 * A thread misses when it reads a line that another has written since, or writes one that another has used
 * since. So between two threads there are about as many misses as the rarer side makes such accesses. Code
 * tends to use neighbouring fields in one visit, which costs one miss, so a thread's rate on several fields
 * is that of the busiest and not their sum. With these two rules the misses can be worked out for any group
 * of fields, as if it had a line to itself.
 *
 * The rates are rough, and each is relative to its own thread. They only ever divide up a cost that was
 * sampled.
 */
#pragma once

#include "evidence/sharer.h"

static inline double hm_access_rate(HmRates rates)
{
    return MAX(rates.reads, rates.writes);
}

/* The rate at which a thread misses because of a rival, on a line that they use at these rates. */
static inline double hm_miss_rate(HmRates own, HmRates rival)
{
    return MIN(own.reads, rival.writes) + MIN(own.writes, hm_access_rate(rival));
}

static inline HmRates hm_rates_together(HmRates a, HmRates b)
{
    return (HmRates){MAX(a.reads, b.reads), MAX(a.writes, b.writes)};
}

/* One field, or several. */
typedef struct {
    HmRates rates[HM_MAX_SHARERS];
    bool in_turns; /* its users never have it at the same time, so it would not move on a line of its own */
} HmFieldGroup;

/* `cost[t][u]` is the part of sharer t's cost that is due to sharer u. */
typedef struct {
    uint32_t sharers;
    double cost[HM_MAX_SHARERS][HM_MAX_SHARERS];
} HmRivalry;

/*
 * Merges the fields (HmFieldGroup) that belong together, in place. `group_of` gets, for each field, the index
 * of the one that now stands for its group.
 */
void hm_merge_fields(GArray *fields, const HmRivalry *rivalry, uint32_t *group_of);
