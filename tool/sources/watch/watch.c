/*
 * The watch source. Clock samples, decoded to data addresses, find the suspects and measure their cost;
 * windows of hardware watchpoints then establish who reads and writes which bytes. Nothing runs inside the
 * program.
 */
#include <unistd.h>

#include "evidence/probes.h"
#include "schedule/aim.h"
#include "sources/perf/window.h"
#include "sources/watch/governor.h"
#include "sources/watch/sites.h"
#include "sources/watch/watch_trial.h"
#include "unwind/unwinder.h"

#define STEP (20 * HM_MILLISECOND)
#define RESTING_STEP (100 * HM_MILLISECOND)
#define OBJECTS_PAUSE HM_SECOND
#define PAUSE_AFTER_FAILURE (250 * HM_MILLISECOND)

typedef struct {
    HmFeed feed;
    HmJournal *journal;
    const HmIsa *isa;
    uint32_t line_size;
    HmSites *sites;
    HmUnwinder *unwinder;
    HmSuspects *suspects;
    HmProbes *probes;
    GHashTable *next_objects; /* pid to the uint64_t time at which its objects are next suspected */
    HmRunners runners;
    uint64_t atomic_samples;
    HmGovernor governor;

    HmWindow window;
    uint32_t window_count;
    bool window_is_open, window_is_pressing, has_had_window, was_refused_watchpoints;
    uint64_t window_opened, window_work;
} Watch;

/* The kernel's news of a fork does not say whether the child got a copy of the memory, or the memory itself.
 */
static void check_address_space(Watch *watch, uint32_t pid)
{
    long parent = hm_proc_status(pid, "PPid");
    if (parent > 0 && hm_program_live_process(watch->journal->program, parent) &&
        hm_proc_share_address_space(pid, parent))
        hm_journal_add(watch->journal,
                       &(HmEvent){.kind = HM_EVENT_SHARED_ADDRESS_SPACE, .pid = pid, .other_pid = parent});
}

/* Only processes that draw samples are worth the trouble. */
static void do_chores(Watch *watch, uint32_t pid)
{
    uint64_t *next_objects = g_hash_table_lookup(watch->next_objects, GUINT_TO_POINTER(pid));
    if (!next_objects) {
        check_address_space(watch, pid);
        next_objects = g_new0(uint64_t, 1);
        g_hash_table_insert(watch->next_objects, GUINT_TO_POINTER(pid), next_objects);
    }
    HmProcess *process = hm_program_process(watch->journal->program, pid);
    uint64_t now = watch->journal->now;
    if (hm_feed_read_pointers(&watch->feed, process) || now >= *next_objects) {
        hm_suspects_add_objects(watch->suspects, process, now);
        *next_objects = now + MIN(now + STEP, OBJECTS_PAUSE);
    }
}

static void suspect_unplaced(Watch *watch, const HmEvent *event, const HmAccesses *accesses,
                             const uint64_t *instructions)
{
    for (uint32_t i = 0; i < accesses->count; i++)
        if (accesses->items[i].flags & HM_UNPLACED)
            hm_suspects_add_instruction(watch->suspects, event, &accesses->items[i], instructions[i]);
}

/* A lock's atomic also waits for the stores of its caller, which may never draw a sample of their own. */
static void suspect_callers(Watch *watch, const HmRecord *record, const HmEvent *event)
{
    enum {
        ATOMICS_PER_LOOK = 8
    };
    const HmAccess *stalled = &event->sample.accesses.items[0];
    if (!(stalled->flags & HM_ATOMIC) || stalled->role != HM_ROLE_STALLED ||
        ++watch->atomic_samples % ATOMICS_PER_LOOK)
        return;
    HmAccesses stores;
    uint64_t instructions[HM_MAX_ACCESSES];
    hm_sites_find_callers_stores(watch->sites, record, &stores, instructions);
    suspect_unplaced(watch, event, &stores, instructions);
}

/* Only a sample that may be charged to a shared line needs them. */
static HmStack find_callers(Watch *watch, const HmRecord *record, const HmAccesses *accesses)
{
    bool wanted = false;
    for (uint32_t i = 0; i < accesses->count; i++)
        wanted |= accesses->items[i].role != HM_ROLE_NEARBY && !(accesses->items[i].flags & HM_IN_FRAME);
    if (!wanted)
        return (HmStack){0};
    HmStoppedThread thread = {watch->isa, record->sample.ip, &record->sample.registers, record->sample.stack,
                              record->sample.stack_size};
    return hm_unwind(watch->unwinder, hm_program_process(watch->journal->program, record->pid), &thread);
}

static void take_sample(Watch *watch, const HmRecord *record)
{
    int clock = hm_sampler_event_of(watch->feed.sampler, record);
    if (clock < 0)
        return;
    HmJournal *journal = watch->journal;
    hm_program_thread(journal->program, record->pid, record->tid);
    do_chores(watch, record->pid);

    HmEvent event = {.kind = HM_EVENT_SAMPLE,
                     .pid = record->pid,
                     .tid = record->tid,
                     .sample = {.cpu = record->cpu,
                                .weight = hm_governor_add_sample(&watch->governor, clock, record->tid)}};
    uint64_t instructions[HM_MAX_ACCESSES];
    if (!hm_sites_explain_sample(watch->sites, record, &event.sample, instructions))
        hm_tracker_missed(watch->feed.tracker, record->pid);
    event.sample.stack = find_callers(watch, record, &event.sample.accesses);
    hm_journal_add(journal, &event);
    watch->feed.capture.samples++;
    hm_runners_saw(&watch->runners, record->pid, record->tid, journal->now);

    const HmAccesses *accesses = &event.sample.accesses;
    suspect_unplaced(watch, &event, accesses, instructions);
    suspect_callers(watch, record, &event);
    hm_probes_place(watch->probes, &event);
    hm_evidence_add(watch->suspects->evidence, journal->program, &event);
    /* Backwards, so that the thread is remembered by the word most to blame. */
    for (uint32_t i = accesses->count; i-- > 0;)
        if (!(accesses->items[i].flags & HM_UNPLACED))
            hm_suspects_add_access(watch->suspects, &event, &accesses->items[i]);
}

/* An unaligned access may begin on the line before the watched one, where nobody is listening. */
static HmAccess from_start_of_line(HmAccess access, uint64_t line)
{
    if (access.address < line) {
        access.size -= line - access.address;
        access.address = line;
    }
    return access;
}

static void take_trap(Watch *watch, const HmRecord *record, const HmWatchEvent *fired)
{
    hm_pacing_add_trap(&watch->governor.pacing);
    HmEvent event = {.kind = watch->window.aim.is_probe ? HM_EVENT_PROBE : HM_EVENT_TRAP,
                     .pid = record->pid,
                     .tid = record->tid,
                     .trap = {.cpu = record->cpu, .window = fired->window, .slot = fired->slot}};
    if (event.kind == HM_EVENT_TRAP) {
        HmAccess accesses[HM_MAX_WATCHES];
        uint32_t slots = hm_sites_explain_trap(watch->sites, record, &watch->window.aim, fired, accesses);
        for (int slot = -1; (slot = g_bit_nth_lsf(slots, slot)) >= 0;) {
            event.trap.slot = slot;
            event.trap.access =
                from_start_of_line(accesses[slot], fired->address & ~(uint64_t)(watch->line_size - 1));
            hm_journal_add(watch->journal, &event);
            hm_evidence_add(watch->suspects->evidence, watch->journal->program, &event);
        }
    } else if (hm_sites_explain_probe(watch->sites, record, &event.trap.access)) {
        hm_journal_add(watch->journal, &event);
        hm_probes_add(watch->probes, &event);
        event.trap.access.role = HM_ROLE_NEARBY;
        hm_suspects_add_access(watch->suspects, &event, &event.trap.access);
    }
}

static void take_record(HmCapture *capture, const HmRecord *record)
{
    Watch *watch = (Watch *)capture;
    if (record->type == PERF_RECORD_SAMPLE) {
        const HmWatchEvent *fired = hm_window_watch_of(&watch->window, record);
        if (fired)
            take_trap(watch, record, fired);
        else
            take_sample(watch, record);
    } else if (record->type == PERF_RECORD_FORK && record->pid == record->tid) {
        watch->governor.last_fork = watch->journal->now;
    } else if (hm_record_ends_process(record)) {
        g_hash_table_remove(watch->next_objects, GUINT_TO_POINTER(record->pid));
    }
}

static void note_window_failure(Watch *watch, int cause)
{
    g_autofree char *sentences = hm_watch_explain_no_watchpoint(cause);
    hm_journal_note(watch->journal, "%s", sentences);
    watch->was_refused_watchpoints = true;
    watch->governor.pacing.next_window = watch->journal->now + PAUSE_AFTER_FAILURE;
}

static void open_window(Watch *watch)
{
    uint64_t before = hm_own_cpu_time();
    HmWindowPlan aim = {0};
    HmUrgency urgency = hm_aim(watch->suspects, &watch->runners, watch->journal->now, &aim);
    if (urgency == HM_AIM_NONE)
        return;
    watch->window_is_pressing = urgency == HM_AIM_PRESSING;
    watch->window_is_open =
        hm_window_open(&watch->window, &aim, ++watch->window_count, watch->isa->register_mask);
    watch->window_opened = hm_now();
    watch->window_work = hm_own_cpu_time() - before;
    watch->has_had_window |= watch->window_is_open;
    if (!watch->window_is_open && watch->window.failure)
        note_window_failure(watch, watch->window.failure);
}

/* Recorded only now: between opening and sleeping the recorder keeps one of the program's threads off a CPU.
 */
static void record_watches(Watch *watch)
{
    const HmWindowPlan *aim = &watch->window.aim;
    for (const HmThreadPlan *thread = aim->threads; !aim->is_probe && thread < aim->threads + aim->count;
         thread++)
        for (uint32_t slot = 0; slot < thread->count; slot++) {
            HmEvent event = {.kind = HM_EVENT_WATCH,
                             .pid = thread->pid,
                             .tid = thread->tid,
                             .watch = thread->watches[slot]};
            hm_journal_add(watch->journal, &event);
            hm_evidence_add(watch->suspects->evidence, watch->journal->program, &event);
        }
}

static void stand_down(HmCapture *capture)
{
    Watch *watch = (Watch *)capture;
    if (!watch->window_is_open)
        return;
    uint64_t before = hm_own_cpu_time();
    hm_window_close(&watch->window, watch->feed.records);
    watch->window_is_open = false;
    hm_pacing_charge_window(&watch->governor.pacing, hm_now() - watch->journal->began, &watch->window.aim,
                            watch->window_is_pressing, watch->window_work + hm_own_cpu_time() - before);
    record_watches(watch);
}

static HmCapture *begin(HmJournal *journal, const HmRecordOptions *options, const char *command,
                        GError **error)
{
    g_autofree Watch *watch = g_new(Watch, 1);
    *watch = (Watch){
        .journal = journal,
        .isa = hm_isa_find(HM_THIS_MACHINE),
        .line_size = options->line_size,
        .runners.cpus = sysconf(_SC_NPROCESSORS_ONLN),
    };
    watch->governor = hm_governor_start(&watch->feed, take_record, &watch->runners, options);
    const uint64_t *periods = watch->governor.pacing.periods, period = periods[HM_CLOCK_STEADY];
    HmSampledEvents clocks = {.count = HM_CLOCK_NONE, .items[HM_CLOCK_FAST].in_reserve = true};
    for (HmClock clock = 0; clock < HM_CLOCK_NONE; clock++) {
        clocks.items[clock].attributes =
            hm_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, watch->isa->register_mask);
        clocks.items[clock].attributes.sample_period = periods[clock];
        clocks.items[clock].attributes.sample_type |= PERF_SAMPLE_STACK_USER;
        clocks.items[clock].attributes.sample_stack_user = HM_UNWOUND_BYTES;
    }
    HmStartEvent start = {
        .source = "watch", .command = command, .line_size = options->line_size, .period = period};
    if (!hm_feed_open(&watch->feed, journal, &clocks, start, error))
        return NULL;
    watch->sites = hm_sites_new(journal, watch->feed.images, watch->isa);
    watch->suspects = hm_suspects_new(journal->program, options->line_size, period);
    watch->probes = hm_probes_new();
    watch->unwinder = hm_unwinder_new(watch->feed.images);
    watch->next_objects = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (watch->isa->caveat)
        hm_journal_note(journal, "%s", watch->isa->caveat);
    return (HmCapture *)g_steal_pointer(&watch);
}

static uint64_t step(HmCapture *capture)
{
    Watch *watch = (Watch *)capture;
    const HmPacing *pacing = &watch->governor.pacing;
    uint64_t window_end = watch->window_opened + watch->window.aim.length;
    if (watch->window_is_open && hm_now() < window_end) {
        /* Handling records can take long, and nothing may delay the closing. */
        hm_sampler_drain(watch->feed.sampler, watch->feed.records);
        return window_end;
    }
    stand_down(capture);
    hm_governor_step(&watch->governor);
    uint64_t now = watch->journal->now;
    hm_suspects_prune(watch->suspects, now);
    hm_probes_forget_ended(watch->probes, watch->journal->program);

    if (hm_pacing_allows_window(pacing, now))
        open_window(watch);
    if (watch->window_is_open)
        return watch->window_opened + watch->window.aim.length;
    /* Each waking takes a CPU from a program that keeps them all busy. */
    bool rests = pacing->clock == HM_CLOCK_NONE && !capture->heap;
    uint64_t next = MIN(now + (rests ? RESTING_STEP : STEP), pacing->next_turn);
    bool wants_window = pacing->next_window > now && hm_pacing_allows_window(pacing, pacing->next_window);
    return watch->journal->began + (wants_window ? MIN(next, pacing->next_window) : next);
}

static bool has_tasks(HmCapture *capture)
{
    const HmDetachment *detachment = ((Watch *)capture)->governor.detachment;
    return detachment ? hm_detachment_has_tasks(detachment) : hm_feed_has_tasks(capture);
}

static bool is_intruding(const HmCapture *capture)
{
    return ((const Watch *)capture)->window_is_open;
}

static void finish(HmCapture *capture)
{
    Watch *watch = (Watch *)capture;
    stand_down(capture);
    hm_governor_finish(&watch->governor);
    if (watch->was_refused_watchpoints && !watch->has_had_window)
        hm_journal_gap(watch->journal, "hitmap doctor says what is in the way.",
                       "no watchpoint could be set, so no line was checked");
}

static void release(HmCapture *capture)
{
    Watch *watch = (Watch *)capture;
    stand_down(capture);
    hm_governor_clear(&watch->governor);
    hm_sites_free(watch->sites);
    hm_unwinder_free(watch->unwinder);
    hm_suspects_free(watch->suspects);
    hm_probes_free(watch->probes);
    g_hash_table_unref(watch->next_objects);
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
