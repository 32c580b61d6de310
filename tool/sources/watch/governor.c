#include "sources/watch/governor.h"

#include "sources/perf/calibration.h"

#include <math.h>

#define STATEMENT_PAUSE HM_SECOND
/* A child that is orphaned during a detachment is lost, so a program that is forking is not left. */
#define CALM_BEFORE_DETACHMENT HM_SECOND
#define LEAST_DETACHMENT_WORK (HM_MILLISECOND / 8) /* for each thread and CPU */
/* A return may have been slow only because it met a new binary. */
#define DETACHMENT_WORK_HALF_LIFE (20.0 * HM_SECOND)

enum {
    USUAL_RATE = 701 /* prime, so that it keeps in step with no timer of the program's */
};

HmGovernor hm_governor_start(HmFeed *feed, HmRecordVisitor *visit, const HmRunners *runners,
                             const HmRecordOptions *options)
{
    uint32_t rate = options->rate ?: USUAL_RATE;
    HmBudget budget = hm_budget_start(options->budget, (double)rate / USUAL_RATE, options->delay);
    HmCostModel costs = hm_calibrate();
    return (HmGovernor){.pacing = hm_pacing_start(budget, costs, HM_SECOND / rate, runners->cpus),
                        .feed = feed,
                        .visit = visit,
                        .runners = runners,
                        .next_statement = options->delay + STATEMENT_PAUSE,
                        .own_at_start = hm_own_cpu_time()};
}

void hm_governor_clear(HmGovernor *governor)
{
    g_clear_pointer(&governor->detachment, hm_detachment_free);
}

uint64_t hm_governor_add_sample(HmGovernor *governor, HmClock clock, uint32_t tid)
{
    uint64_t weight = hm_pacing_add_sample(&governor->pacing, clock);
    hm_gauges_add_sample(&governor->gauges, tid, weight * governor->pacing.attached_part);
    return weight;
}

static uint64_t now_of(const HmGovernor *governor)
{
    return governor->feed->capture.journal->now;
}

/* The budget does not cover --heap, whose cost no pacing could lower. */
static uint64_t own_time(const HmGovernor *governor)
{
    return hm_own_cpu_time() - governor->own_at_start - governor->feed->capture.heap_work;
}

static void state_cost(HmGovernor *governor)
{
    HmEvent event = {.kind = HM_EVENT_COST, .cost = hm_budget_statement(&governor->pacing.budget)};
    event.cost.flags = governor->feed->capture.heap ? HM_COST_WITHOUT_HEAP : 0;
    hm_journal_add(governor->feed->capture.journal, &event);
    governor->next_statement = now_of(governor) + STATEMENT_PAUSE;
}

static bool has_fast_clock(const HmGovernor *governor)
{
    return hm_sampler_has_event(governor->feed->sampler, HM_CLOCK_FAST);
}

static uint64_t guess_detachment_work(const HmGovernor *governor)
{
    uint64_t threads = 0;
    g_autoptr(GList) processes = hm_program_processes(governor->feed->capture.journal->program);
    for (const GList *item = processes; item; item = item->next)
        threads += ((const HmProcess *)item->data)->threads->len;
    uint64_t last = governor->detachment_work /
                    exp2((now_of(governor) - governor->last_return) / DETACHMENT_WORK_HALF_LIFE);
    return MAX(threads * governor->runners->cpus * LEAST_DETACHMENT_WORK, last);
}

/* --heap needs the news of every task. */
static bool try_to_leave(HmGovernor *governor)
{
    uint64_t now = now_of(governor);
    if (governor->feed->capture.heap || now < governor->last_fork + CALM_BEFORE_DETACHMENT ||
        !hm_pacing_wants_detachment(&governor->pacing, now, 0))
        return false;
    uint64_t work = guess_detachment_work(governor), before = hm_own_cpu_time();
    if (!hm_pacing_wants_detachment(&governor->pacing, now, work))
        return false;
    hm_cpu_time_record(&governor->cpu_time, governor->feed, false);
    if (!(governor->detachment = hm_detachment_begin(governor->feed)))
        return false;
    hm_feed_step(governor->feed, governor->visit);
    hm_pacing_detach(&governor->pacing, now, has_fast_clock(governor), work);
    governor->detachment_work = hm_own_cpu_time() - before;
    return true;
}

static void come_back(HmGovernor *governor)
{
    uint64_t before = hm_own_cpu_time(), last_fork = governor->last_fork;
    hm_detachment_end(governor->detachment, governor->feed, governor->visit);
    g_clear_pointer(&governor->detachment, hm_detachment_free);
    hm_journal_advance(governor->feed->capture.journal, hm_now());
    hm_cpu_time_record(&governor->cpu_time, governor->feed, true);
    /* The forks that it has only now learnt of are old. */
    governor->last_fork = last_fork;
    governor->last_return = now_of(governor);
    governor->detachment_work += hm_own_cpu_time() - before;
    hm_gauges_forget_threads(&governor->gauges);
}

static void turn(HmGovernor *governor)
{
    if (governor->detachment)
        come_back(governor);
    else if (try_to_leave(governor))
        return;
    HmPacing *pacing = &governor->pacing;
    HmClock was = pacing->clock;
    if (was != HM_CLOCK_NONE)
        hm_gauges_read(&governor->gauges, governor->runners, &pacing->workload);
    hm_pacing_turn(pacing, now_of(governor), has_fast_clock(governor), governor->turn_work);
    uint64_t before = hm_own_cpu_time();
    hm_sampler_run(governor->feed->sampler, pacing->clock == HM_CLOCK_NONE ? 0 : 1U << pacing->clock);
    if (pacing->clock != was)
        governor->turn_work = hm_own_cpu_time() - before;
}

void hm_governor_step(HmGovernor *governor)
{
    HmPacing *pacing = &governor->pacing;
    uint64_t before = own_time(governor), samples = pacing->samples;
    hm_feed_step(governor->feed, governor->visit);
    uint64_t after = own_time(governor);
    hm_pacing_add_handling(pacing, after - before, pacing->samples - samples);
    hm_pacing_advance(pacing, now_of(governor), after);
    if (now_of(governor) >= pacing->next_turn)
        turn(governor);
    if (hm_cpu_time_is_due(&governor->cpu_time, governor->feed->capture.journal))
        hm_cpu_time_record(&governor->cpu_time, governor->feed, governor->detachment != NULL);
    if (now_of(governor) >= governor->next_statement)
        state_cost(governor);
}

void hm_governor_finish(HmGovernor *governor)
{
    /* What follows is done after the program has been let go. */
    uint64_t own = own_time(governor);
    hm_feed_step(governor->feed, governor->visit);
    hm_cpu_time_record(&governor->cpu_time, governor->feed, governor->detachment != NULL);
    hm_feed_finish(governor->feed, governor->visit);
    hm_pacing_advance(&governor->pacing, now_of(governor), own);
    state_cost(governor);
}
