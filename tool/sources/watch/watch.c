/*
 * The watch source, as the scheduler's back end on perf events. Clock samples, decoded to data addresses,
 * find the suspects and measure their cost; windows of hardware watchpoints then establish who reads and
 * writes which bytes. The scheduler decides when to do each (schedule/scheduler.h). Nothing runs inside the
 * program.
 */
#include <unistd.h>

#include "schedule/backend.h"
#include "sources/perf/calibration.h"
#include "sources/perf/cpu_time.h"
#include "sources/perf/detachment.h"
#include "sources/watch/stops.h"
#include "sources/watch/watch_trial.h"
#include "unwind/unwinder.h"

#define STATEMENT_PAUSE HM_SECOND

typedef struct {
    HmFeed feed;
    HmJournal *journal;
    const HmIsa *isa;
    HmScheduler *scheduler;
    HmStops *stops;
    HmGauges gauges;
    HmCpuTime cpu_time;
    HmDetachment *detachment; /* or NULL */
    uint64_t own_at_start, next_statement;
    HmWindow window;
    bool window_is_open, has_had_window, was_refused_watchpoints;
} Watch;

static void take_record(HmCapture *capture, const HmRecord *record)
{
    Watch *watch = (Watch *)capture;
    hm_stops_take(watch->stops, record, &watch->window);
}

/* The budget does not cover --heap, whose cost no pacing could lower. */
static uint64_t own_time(const Watch *watch)
{
    return hm_own_cpu_time() - watch->own_at_start - watch->feed.capture.heap_work;
}

static void state_cost(Watch *watch, uint64_t own)
{
    HmEvent event = {.kind = HM_EVENT_COST,
                     .cost = hm_scheduler_cost(watch->scheduler, watch->journal->now, own)};
    event.cost.flags = watch->feed.capture.heap ? HM_COST_WITHOUT_HEAP : 0;
    hm_journal_add(watch->journal, &event);
    watch->next_statement = watch->journal->now + STATEMENT_PAUSE;
}

static void record_cpu_time(Watch *watch, bool was_detached)
{
    HmEvent event = hm_cpu_time_read(&watch->cpu_time, &watch->feed, was_detached);
    hm_journal_add(watch->journal, &event);
    hm_scheduler_add(watch->scheduler, &event);
}

/* --heap needs the news of every task, and its log must be emptied often. */
static void describe(void *backend, HmSituation *situation)
{
    const Watch *watch = backend;
    situation->now = hm_now() - watch->journal->began;
    situation->own = own_time(watch);
    situation->has_fast_clock = hm_sampler_has_event(watch->feed.sampler, HM_CLOCK_FAST);
    situation->may_detach = situation->may_rest = !watch->feed.capture.heap;
}

static void drain(void *backend)
{
    Watch *watch = backend;
    hm_feed_step(&watch->feed, take_record);
    if (hm_cpu_time_is_due(&watch->cpu_time, watch->journal))
        record_cpu_time(watch, watch->detachment != NULL);
    if (watch->journal->now >= watch->next_statement)
        state_cost(watch, own_time(watch));
}

static void set_clock(void *backend, HmClock clock)
{
    hm_sampler_run(((Watch *)backend)->feed.sampler, clock == HM_CLOCK_NONE ? 0 : 1U << clock);
}

static HmOutcome open_window(void *backend, HmWindowPlan *plan)
{
    Watch *watch = backend;
    watch->window_is_open = hm_window_open(&watch->window, plan, watch->isa->register_mask);
    watch->has_had_window |= watch->window_is_open;
    *plan = watch->window.aim;
    if (watch->window_is_open || !watch->window.failure)
        return watch->window_is_open ? HM_OUTCOME_DONE : HM_OUTCOME_MISSED;
    g_autofree char *sentences = hm_watch_explain_no_watchpoint(watch->window.failure);
    hm_journal_note(watch->journal, "%s", sentences);
    watch->was_refused_watchpoints = true;
    return HM_OUTCOME_REFUSED;
}

/* The watches are recorded only now: until the recorder sleeps, it keeps one of the program's threads off a
 * CPU. */
static void close_window(void *backend)
{
    Watch *watch = backend;
    hm_window_close(&watch->window, watch->feed.records);
    watch->window_is_open = false;
    const HmWindowPlan *plan = &watch->window.aim;
    for (const HmThreadPlan *thread = plan->threads; !plan->is_probe && thread < plan->threads + plan->count;
         thread++)
        for (uint32_t slot = 0; slot < thread->count; slot++) {
            HmEvent event = {.kind = HM_EVENT_WATCH,
                             .pid = thread->pid,
                             .tid = thread->tid,
                             .watch = thread->watches[slot]};
            hm_journal_add(watch->journal, &event);
            hm_scheduler_add(watch->scheduler, &event);
        }
}

static void gauge(void *backend, HmWorkload *workload)
{
    Watch *watch = backend;
    g_autoptr(GArray) runners = hm_scheduler_runners(watch->scheduler);
    hm_gauges_read(&watch->gauges, runners, workload);
}

static HmOutcome detach(void *backend)
{
    Watch *watch = backend;
    record_cpu_time(watch, false);
    if (!(watch->detachment = hm_detachment_begin(&watch->feed)))
        return HM_OUTCOME_MISSED;
    hm_feed_step(&watch->feed, take_record);
    return HM_OUTCOME_DONE;
}

static void attach(void *backend)
{
    Watch *watch = backend;
    hm_detachment_end(watch->detachment, &watch->feed, take_record);
    g_clear_pointer(&watch->detachment, hm_detachment_free);
    hm_journal_advance(watch->journal, hm_now());
    record_cpu_time(watch, true);
    hm_gauges_forget_threads(&watch->gauges);
}

static const HmBackend perf_backend = {describe,     drain, set_clock, open_window,
                                       close_window, gauge, detach,    attach};

static HmSampledEvents make_clocks(const Watch *watch)
{
    HmSampledEvents clocks = {.count = HM_CLOCK_NONE, .items[HM_CLOCK_FAST].in_reserve = true};
    for (HmClock clock = 0; clock < HM_CLOCK_NONE; clock++) {
        struct perf_event_attr *attributes = &clocks.items[clock].attributes;
        *attributes =
            hm_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, watch->isa->register_mask);
        attributes->sample_period = hm_scheduler_period(watch->scheduler, clock);
        attributes->sample_type |= PERF_SAMPLE_STACK_USER;
        attributes->sample_stack_user = HM_UNWOUND_BYTES;
    }
    return clocks;
}

static HmCapture *begin(HmJournal *journal, const HmRecordOptions *options, const char *command,
                        GError **error)
{
    HmSchedulerOptions scheduling = {.tuning = &hm_usual_tuning,
                                     .seed = g_random_int(),
                                     .cpus = sysconf(_SC_NPROCESSORS_ONLN),
                                     .line_size = options->line_size,
                                     .rate = options->rate ?: HM_USUAL_RATE,
                                     .budget = options->budget,
                                     .delay = options->delay,
                                     .costs = hm_calibrate()};
    g_autofree Watch *watch = g_new(Watch, 1);
    *watch = (Watch){.journal = journal,
                     .isa = hm_isa_find(HM_THIS_MACHINE),
                     .scheduler = hm_scheduler_new(journal->program, &scheduling),
                     .own_at_start = hm_own_cpu_time(),
                     .next_statement = options->delay + STATEMENT_PAUSE};
    HmSampledEvents clocks = make_clocks(watch);
    HmStartEvent start = {.source = "watch",
                          .command = command,
                          .line_size = options->line_size,
                          .period = hm_scheduler_period(watch->scheduler, HM_CLOCK_STEADY)};
    if (!hm_feed_open(&watch->feed, journal, &clocks, start, error)) {
        hm_scheduler_free(watch->scheduler);
        return NULL;
    }
    watch->stops = hm_stops_new(&watch->feed, watch->scheduler, &watch->gauges, options->line_size);
    if (watch->isa->caveat)
        hm_journal_note(journal, "%s", watch->isa->caveat);
    return (HmCapture *)g_steal_pointer(&watch);
}

static uint64_t step(HmCapture *capture)
{
    Watch *watch = (Watch *)capture;
    /* A ring may be what woke the recorder. Its records are handled once the window has closed. */
    if (watch->window_is_open)
        hm_sampler_drain(watch->feed.sampler, watch->feed.records);
    return watch->journal->began + hm_backend_step(&perf_backend, watch, watch->scheduler);
}

static bool has_tasks(HmCapture *capture)
{
    const HmDetachment *detachment = ((Watch *)capture)->detachment;
    return detachment ? hm_detachment_has_tasks(detachment) : hm_feed_has_tasks(capture);
}

static bool is_intruding(const HmCapture *capture)
{
    return ((const Watch *)capture)->window_is_open;
}

static void stand_down(HmCapture *capture)
{
    hm_backend_stand_down(&perf_backend, capture, ((Watch *)capture)->scheduler);
}

static void finish(HmCapture *capture)
{
    Watch *watch = (Watch *)capture;
    stand_down(capture);
    /* What follows is done after the program has been let go. */
    uint64_t own = own_time(watch);
    hm_feed_step(&watch->feed, take_record);
    record_cpu_time(watch, watch->detachment != NULL);
    hm_feed_finish(&watch->feed, take_record);
    state_cost(watch, own);
    if (watch->was_refused_watchpoints && !watch->has_had_window)
        hm_journal_gap(watch->journal, "hitmap doctor says what is in the way.",
                       "no watchpoint could be set, so no line was checked");
}

static void release(HmCapture *capture)
{
    Watch *watch = (Watch *)capture;
    stand_down(capture);
    g_clear_pointer(&watch->detachment, hm_detachment_free);
    hm_stops_free(watch->stops);
    hm_scheduler_free(watch->scheduler);
    hm_feed_clear(&watch->feed);
    g_free(watch);
}

const HmCaptureSource hm_capture_watch = {
    .name = "watch",
    .try_out = hm_watch_try_out,
    .find_limits = hm_watch_find_limits,
    .begin = begin,
    .launch = hm_feed_launch,
    .attach = hm_feed_attach,
    .add_poll_fds = hm_feed_add_poll_fds,
    .step = step,
    .has_tasks = has_tasks,
    .is_intruding = is_intruding,
    .stand_down = stand_down,
    .finish = finish,
    .release = release,
};
