#include "schedule/pacing.h"

enum {
    FAST_CLOCK_FACTOR = 8,
    /* With so many a line of 0.3% has fifteen. More sharpen the shares but seldom change a verdict. */
    AMPLE_SAMPLES = 5000,
    /* The kernel's own accesses can stall a thread for a whole window, so windows are open a fifth of the
     * time at most. */
    PAUSE_PER_WINDOW = 4,
    /* Turning a clock takes a call for each thread's copy of it, so many threads need longer cycles. */
    CYCLE_PER_TURN = 500,
    CYCLE_PER_DETACHMENT = 250,
    /* Opening, arming and closing an event each interrupt the thread's CPU, at about half a sample's cost. */
    CALLS_PER_EVENT = 3,
};

#define SHORTEST_PERIOD (HM_MILLISECOND / 10)
#define FOLLOWING_PART 0.35 /* of the pace */
#define CLOCK_PART 0.55     /* of the rest, at most */
#define LEAST_ATTACHED_PART 0.1
#define ATTACHED_PART_NOT_WORTH_LEAVING 0.5
/* The first second of a detachment saves little. */
#define SHORTEST_CYCLE (5.0 * HM_SECOND)
#define LEAST_DEMAND 0.4
#define LEAST_DUTY 0.01
#define DUTY_NOT_WORTH_A_PAUSE 0.85
#define FIRST_TURN (40 * HM_MILLISECOND)
#define FAST_BURST (15 * HM_MILLISECOND)
#define STEADY_BURST (100 * HM_MILLISECOND)
#define GAUGE_PAUSE (400 * HM_MILLISECOND)
#define FIRST_HANDLING 10000.0
/* More than this is no cost of sampling, but of meeting a binary or a burst of forks. */
#define MOST_HANDLING 60000.0
#define HANDLING_MEMORY 500.0 /* samples */
/* Savings stop at a few times the first allowance, so that windows stay spread out. */
#define FIRST_ALLOWANCE (15.0 * HM_MILLISECOND)
#define MOST_ALLOWANCE (60.0 * HM_MILLISECOND)

HmPacing hm_pacing_start(HmBudget budget, HmCostModel costs, uint64_t period, uint32_t cpus)
{
    return (HmPacing){.budget = budget,
                      .costs = costs,
                      .workload.user_part = 1,
                      .cpus = cpus,
                      .handling = FIRST_HANDLING,
                      .periods = {period, MIN(period, MAX(period / FAST_CLOCK_FACTOR, SHORTEST_PERIOD))},
                      .duties = {1, 1},
                      .next_duty = 1,
                      .attached_part = 1,
                      .clock = HM_CLOCK_STEADY,
                      .next_turn = budget.now + FIRST_TURN,
                      .allowance = FIRST_ALLOWANCE * MIN(budget.scale, 1)};
}

/* The part of the program's time that a running clock adds to its context switches. */
static double switch_cost(const HmPacing *pacing)
{
    return pacing->workload.switch_rate * pacing->costs.clock_switch;
}

static double following_cost(const HmPacing *pacing)
{
    return pacing->workload.switch_rate * pacing->costs.idle_switch;
}

/* The part of that which the program pays, over a cycle of stay and detachment. */
static double exposure(const HmPacing *pacing)
{
    double attached_part = pacing->attached_part;
    return attached_part < 1
               ? attached_part +
                     HM_LINGERING_PART *
                         MIN(HM_LINGERING_NANOSECONDS * attached_part / pacing->stay, 1 - attached_part)
               : 1;
}

/* What the pace leaves for the clock and the windows. A head start leaves all. */
static double sampling_pace(const HmPacing *pacing)
{
    double pace = hm_budget_pace(&pacing->budget);
    if (hm_budget_has_head_start(&pacing->budget))
        return pace;
    return pace - MIN(exposure(pacing) * following_cost(pacing), FOLLOWING_PART * pace);
}

/* How much of what could be afforded is still wanted. */
static double demand(const HmPacing *pacing)
{
    return CLAMP(AMPLE_SAMPLES * pacing->budget.scale / (pacing->samples + 1), LEAST_DEMAND, 1);
}

uint64_t hm_pacing_add_sample(HmPacing *pacing, HmClock clock)
{
    double period = pacing->periods[clock], weight = period / pacing->duties[clock];
    double following = weight * exposure(pacing) * following_cost(pacing);
    pacing->samples++;
    pacing->budget.running += weight / pacing->workload.user_part;
    pacing->budget.intrusion +=
        (pacing->costs.sample + period * switch_cost(pacing) + following) / pacing->workload.user_part;
    return weight;
}

void hm_pacing_add_trap(HmPacing *pacing)
{
    pacing->budget.intrusion += pacing->costs.trap;
    pacing->allowance -= pacing->costs.trap;
}

void hm_pacing_add_handling(HmPacing *pacing, uint64_t work, uint64_t samples)
{
    if (samples)
        pacing->handling += (MIN((double)work / samples, MOST_HANDLING) - pacing->handling) *
                            MIN(samples / HANDLING_MEMORY, 1);
}

void hm_pacing_advance(HmPacing *pacing, uint64_t now, uint64_t own)
{
    double growth = hm_budget_advance(&pacing->budget, now, own, switch_cost(pacing));
    double pace = sampling_pace(pacing);
    pacing->allowance += growth * MAX(pace - pacing->clock_cost, pace * (1 - CLOCK_PART));
    pacing->allowance = MIN(pacing->allowance, MOST_ALLOWANCE * pacing->budget.scale);
}

/* The part of the program's time that it costs while it runs. */
static double running_cost(const HmPacing *pacing, HmClock clock)
{
    return switch_cost(pacing) +
           (pacing->costs.sample + pacing->handling * pacing->workload.user_part) / pacing->periods[clock];
}

/* The part of the time that it runs while the recorder is there. No clock is to give more samples than the
 * steady one would. */
static double affordable_duty(const HmPacing *pacing, HmClock clock)
{
    double wanted = demand(pacing) * pacing->periods[clock] / pacing->periods[HM_CLOCK_STEADY];
    double overall = MIN(wanted, CLOCK_PART * sampling_pace(pacing) / running_cost(pacing, clock));
    return MIN(overall / pacing->attached_part, 1);
}

/* Bursts of the steady clock cover more of the time, so the fast one has to give clearly more samples. */
static void plan_burst(HmPacing *pacing, uint64_t now, bool has_fast_clock, uint64_t turn_work)
{
    double steady = affordable_duty(pacing, HM_CLOCK_STEADY), fast = affordable_duty(pacing, HM_CLOCK_FAST);
    bool goes_fast = has_fast_clock && fast / pacing->periods[HM_CLOCK_FAST] * DUTY_NOT_WORTH_A_PAUSE >
                                           steady / pacing->periods[HM_CLOCK_STEADY];
    double duty = goes_fast ? fast : steady;
    duty = duty >= DUTY_NOT_WORTH_A_PAUSE ? 1 : MAX(duty, LEAST_DUTY);
    pacing->next_clock = goes_fast ? HM_CLOCK_FAST : HM_CLOCK_STEADY;
    pacing->next_duty = duty;
    pacing->clock_cost = duty * pacing->attached_part * running_cost(pacing, pacing->next_clock);
    uint64_t usual = goes_fast ? FAST_BURST
                     : duty < 1
                         ? STEADY_BURST * MIN(4 * duty, 1)
                         : CLAMP(now, FIRST_TURN, pacing->attached_part < 1 ? pacing->stay : GAUGE_PAUSE);
    pacing->burst = MAX(usual, duty < 1 ? CYCLE_PER_TURN * turn_work * duty : 0);
}

/* Pauses vary, so that sampling does not keep in step with a program that works in cycles. */
static uint64_t pause_for(double length, double duty)
{
    return length * (1 / duty - 1) * g_random_double_range(0.6, 1.4);
}

/* It ends on a pause, as it begins on a burst, so that the weights add up. */
static bool stay_is_over(const HmPacing *pacing, uint64_t now)
{
    return !pacing->is_detached && now >= pacing->stay_end &&
           (pacing->clock == HM_CLOCK_NONE || pacing->next_duty == 1);
}

void hm_pacing_turn(HmPacing *pacing, uint64_t now, bool has_fast_clock, uint64_t turn_work)
{
    /* A stay runs on until a pause is over, which is half a cycle on average. */
    if (pacing->is_detached)
        pacing->stay_end = now + pacing->stay - MIN(pacing->burst / pacing->next_duty, pacing->stay) / 2;
    else if (stay_is_over(pacing, now))
        pacing->attached_part = 1;
    pacing->is_detached = false;
    if (pacing->clock != HM_CLOCK_NONE) {
        plan_burst(pacing, now, has_fast_clock, turn_work);
        if (pacing->next_duty < 1) {
            pacing->clock = HM_CLOCK_NONE;
            pacing->next_turn = now + pause_for(pacing->burst, pacing->next_duty);
            return;
        }
    }
    pacing->clock = has_fast_clock ? pacing->next_clock : HM_CLOCK_STEADY;
    pacing->duties[pacing->clock] = pacing->next_duty * pacing->attached_part;
    pacing->next_turn = now + pacing->burst;
}

static double affordable_attached_part(const HmPacing *pacing)
{
    double affordable = FOLLOWING_PART * hm_budget_pace(&pacing->budget);
    double lingering = HM_LINGERING_PART * HM_LINGERING_NANOSECONDS / SHORTEST_CYCLE;
    return affordable < following_cost(pacing)
               ? MAX(affordable / following_cost(pacing) - lingering, LEAST_ATTACHED_PART)
               : 1;
}

static double cycle_of_detachment(const HmPacing *pacing, uint64_t work)
{
    return MAX(SHORTEST_CYCLE, CYCLE_PER_DETACHMENT * work / hm_budget_load(&pacing->budget));
}

bool hm_pacing_wants_detachment(const HmPacing *pacing, uint64_t now, uint64_t work)
{
    return stay_is_over(pacing, now) && !hm_budget_has_head_start(&pacing->budget) &&
           affordable_attached_part(pacing) < ATTACHED_PART_NOT_WORTH_LEAVING &&
           cycle_of_detachment(pacing, work) <= HM_LONGEST_CYCLE;
}

void hm_pacing_detach(HmPacing *pacing, uint64_t now, bool has_fast_clock, uint64_t work)
{
    pacing->is_detached = true;
    pacing->clock = HM_CLOCK_NONE;
    pacing->attached_part = affordable_attached_part(pacing);
    pacing->stay = cycle_of_detachment(pacing, work) * pacing->attached_part;
    pacing->next_turn = now + pause_for(pacing->stay, pacing->attached_part);
    plan_burst(pacing, now, has_fast_clock, 0);
}

bool hm_pacing_allows_window(const HmPacing *pacing, uint64_t now)
{
    return !pacing->is_detached && pacing->allowance > 0 && now >= pacing->next_window;
}

void hm_pacing_charge_window(HmPacing *pacing, uint64_t now, const HmWindowPlan *aim, bool is_pressing,
                             uint64_t work)
{
    double intrusion = 0;
    for (uint32_t i = 0; i < aim->count; i++)
        intrusion += (1 + aim->threads[i].count) * CALLS_PER_EVENT * pacing->costs.sample / 2 +
                     MIN(pacing->workload.switch_rate * pacing->costs.watch_switch, 1) * aim->length;
    /* Only a thread that is on a CPU pays. */
    intrusion *= MIN((double)pacing->cpus / MAX(aim->count, 1), 1);
    pacing->budget.intrusion += intrusion;
    pacing->allowance -= (intrusion + work) / (is_pressing ? 1 : demand(pacing) * demand(pacing));
    pacing->next_window = now + PAUSE_PER_WINDOW * aim->length;
}
