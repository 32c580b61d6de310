#include "profile/timeline.h"

enum {
    MOST_STEPS = 80
};

/* The shortest of 1, 2, 5, 10, 20 and so on. */
static uint64_t round_step(uint64_t length)
{
    static const uint64_t factors[] = {1, 2, 5};
    for (uint64_t power = 1;; power *= 10)
        for (size_t i = 0; i < G_N_ELEMENTS(factors); i++)
            if (length / (factors[i] * power) <= MOST_STEPS)
                return factors[i] * power;
}

HmTimeline *hm_timeline_new(uint64_t start, uint64_t end, const char *unit, const char *cost_unit)
{
    if (end <= start)
        return NULL;
    uint64_t step = round_step(end - start);
    HmTimeline *timeline = g_new(HmTimeline, 1);
    *timeline = (HmTimeline){.unit = unit,
                             .cost_unit = cost_unit,
                             .start = start,
                             .end = end,
                             .step = step,
                             .steps = (end - start) / step};
    return timeline;
}

void hm_timeline_free(HmTimeline *timeline)
{
    if (!timeline)
        return;
    g_free(timeline->total);
    for (size_t i = 0; i < G_N_ELEMENTS(timeline->by_sharing); i++)
        g_free(timeline->by_sharing[i]);
    g_free(timeline);
}

static uint64_t *costs_of(const HmTimeline *timeline, uint64_t **series)
{
    *series = *series ?: g_new0(uint64_t, timeline->steps);
    return *series;
}

void hm_timeline_add(const HmTimeline *timeline, uint64_t **series, uint64_t time, uint64_t cost)
{
    if (!timeline || !cost)
        return;
    uint64_t step = (MAX(time, timeline->start) - timeline->start) / timeline->step;
    costs_of(timeline, series)[MIN(step, timeline->steps - 1)] += cost;
}

void hm_timeline_add_total(HmTimeline *timeline, uint64_t time, uint64_t cost)
{
    if (timeline)
        hm_timeline_add(timeline, &timeline->total, time, cost);
}

void hm_timeline_add_line(HmTimeline *timeline, HmSharing sharing, const uint64_t *series)
{
    for (uint32_t i = 0; series && i < timeline->steps; i++)
        costs_of(timeline, &timeline->by_sharing[sharing])[i] += series[i];
}
