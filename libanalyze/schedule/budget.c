#include "schedule/budget.h"

#include <math.h>

/* A program that switches often pays most of the usual budget just for being followed. */
#define MOST_RISE 2.5
/* Lets a short program have its verdict. The rest of the horizon pays it back. */
#define HEAD_START (3.0 * HM_SECOND)
#define HEAD_START_PACE 2.5
#define HORIZON (30.0 * HM_SECOND)
#define LEAST_HORIZON (10.0 * HM_SECOND)
/* Leaves room for what the estimate misses, such as the cache lines that the recorder evicts. */
#define AIM 0.8
/* Some costs, such as reading a large binary, do not shrink with the pace, and must not end the recording. */
#define LEAST_PACE 0.3

HmBudget hm_budget_start(double limit, double rate_ratio, uint64_t now)
{
    double scale = limit > 0 ? limit / HM_USUAL_BUDGET : MAX(rate_ratio, 1);
    return (HmBudget){.limit = scale * HM_USUAL_BUDGET, .scale = scale, .is_strict = limit > 0, .now = now};
}

double hm_budget_advance(HmBudget *budget, uint64_t now, uint64_t own, double switch_cost)
{
    budget->own = own;
    if (now <= budget->now)
        return 0;
    double elapsed = now - budget->now, usual = budget->scale * HM_USUAL_BUDGET;
    budget->now = now;
    if (!budget->is_strict)
        budget->limit = MIN(usual + switch_cost / 2, usual * MOST_RISE);

    /* A burst tells of a whole cycle's running at once. The pause that follows has been counted already. */
    double fresh = MAX(budget->running - budget->counted, -(double)HM_LONGEST_CYCLE),
           growth = MAX(fresh, elapsed);
    budget->counted = budget->running - fresh + growth;
    budget->basis += growth;
    budget->allowed += growth * budget->limit;
    if (hm_budget_has_head_start(budget))
        budget->lent += growth * MAX(hm_budget_pace(budget) - budget->limit, 0);
    budget->active = MIN(budget->active + elapsed, budget->running);
    return growth;
}

double hm_budget_load(const HmBudget *budget)
{
    return MAX(budget->running / MAX(budget->active, 1), 1);
}

bool hm_budget_has_head_start(const HmBudget *budget)
{
    return !budget->is_strict && budget->active < HEAD_START;
}

double hm_budget_pace(const HmBudget *budget)
{
    if (hm_budget_has_head_start(budget))
        return HEAD_START_PACE * budget->scale * HM_USUAL_BUDGET;
    double ahead = hm_budget_load(budget) *
                   (budget->is_strict ? LEAST_HORIZON / 2 : MAX(HORIZON - budget->active, LEAST_HORIZON));
    double saved = AIM * budget->allowed - budget->intrusion - budget->own;
    return CLAMP(AIM * budget->limit + saved / ahead, LEAST_PACE * budget->limit, budget->limit);
}

/* The part of the head start that need not have been paid back yet. */
static double loan(const HmBudget *budget)
{
    return budget->lent * CLAMP((HORIZON - budget->active) / (HORIZON - HEAD_START), 0, 1);
}

HmCostEvent hm_budget_statement(const HmBudget *budget)
{
    double limit = budget->basis > 0 ? (budget->allowed + loan(budget)) / budget->basis : budget->limit;
    return (HmCostEvent){.running = budget->running,
                         .basis = budget->basis,
                         .intrusion = budget->intrusion,
                         .own = budget->own,
                         .budget = lround(limit * HM_COST_MILLIONTHS)};
}
