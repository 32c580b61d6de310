#include "capture/watch.h"

#include <elf.h>
#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "capture/aim.h"
#include "capture/attach.h"
#include "capture/pacing.h"
#include "capture/pointers.h"
#include "capture/refusal.h"
#include "capture/sites.h"
#include "contention/probes.h"

#if defined(__x86_64__)
#define THIS_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define THIS_MACHINE EM_AARCH64
#else
#define THIS_MACHINE EM_NONE
#endif

#define STEP (20 * HM_MILLISECOND)
#define OBJECTS_PAUSE HM_SECOND
#define PAUSE_AFTER_FAILURE (250 * HM_MILLISECOND)

typedef struct {
    HmPointerSchedule pointers;
    uint64_t next_objects;
} ProcessChores;

struct HmWatch {
    HmJournal *journal;
    const HmIsa *isa;
    uint32_t line_size;
    HmSampler *sampler;
    HmRecords *records;
    HmBinaries *binaries;
    HmTracker *tracker;
    HmSites *sites;
    HmSuspects *suspects;
    HmProbes *probes;
    GHashTable *chores; /* pid to ProcessChores */
    HmRunners runners;
    HmPacing pacing;
    uint64_t samples, atomic_samples;

    HmWindow window;
    uint32_t window_count;
    bool window_is_open;
    uint64_t window_opened, window_work;
};

bool hm_watch_check_available(GError **error)
{
    if (!hm_isa_find(THIS_MACHINE))
        return hm_fail(error, HM_ERROR_UNSUPPORTED,
                       "the watch source does not record on %s yet, only on x86-64. hitmap report works here",
                       THIS_MACHINE == EM_AARCH64 ? "aarch64" : "this architecture");
    return hm_check_perf_is_allowed(error);
}

HmWatch *hm_watch_new(HmJournal *journal, const HmWatchOptions *options, const char *command, GError **error)
{
    const HmIsa *isa = hm_isa_find(THIS_MACHINE);
    uint64_t period = HM_SECOND / options->rate;
    HmSampler *sampler = hm_sampler_new(period, isa->register_mask, error);
    if (!sampler)
        return NULL;
    hm_journal_add(journal,
                   &(HmEvent){.kind = HM_EVENT_START,
                              .start = {"watch", command, THIS_MACHINE, options->line_size, period}});
    HmBinaries *binaries = hm_binaries_new(journal);
    HmWatch *watch = g_new(HmWatch, 1);
    *watch = (HmWatch){
        .journal = journal,
        .isa = isa,
        .sampler = sampler,
        .records = hm_records_new(),
        .binaries = binaries,
        .tracker = hm_tracker_new(journal, binaries),
        .sites = hm_sites_new(journal, binaries, isa),
        .line_size = options->line_size,
        .suspects = hm_suspects_new(journal->program, options->line_size, period),
        .probes = hm_probes_new(),
        .chores = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .runners.cpus = sysconf(_SC_NPROCESSORS_ONLN),
        .pacing = hm_pacing_start(),
    };
    return watch;
}

void hm_watch_free(HmWatch *watch)
{
    if (!watch)
        return;
    hm_watch_stand_down(watch);
    hm_sampler_free(watch->sampler);
    hm_records_free(watch->records);
    hm_sites_free(watch->sites);
    hm_tracker_free(watch->tracker);
    hm_binaries_free(watch->binaries);
    hm_suspects_free(watch->suspects);
    hm_probes_free(watch->probes);
    g_hash_table_unref(watch->chores);
    g_free(watch);
}

bool hm_watch_launch(HmWatch *watch, uint32_t pid, GError **error)
{
    errno = hm_sampler_follow(watch->sampler, pid, true);
    return !errno || hm_fail_errno(error, "cannot open perf events for the command");
}

bool hm_watch_attach(HmWatch *watch, const GArray *pids, GError **error)
{
    return hm_attach(watch->sampler, watch->tracker, watch->journal, pids, error);
}

void hm_watch_add_poll_fds(const HmWatch *watch, GArray *fds)
{
    hm_sampler_add_poll_fds(watch->sampler, fds);
}

bool hm_watch_has_tasks(HmWatch *watch)
{
    return hm_sampler_has_tasks(watch->sampler);
}

uint64_t hm_watch_sample_count(const HmWatch *watch)
{
    return watch->samples;
}

/* Only processes that draw samples are worth the trouble. */
static void do_chores(HmWatch *watch, uint32_t pid)
{
    ProcessChores *chores = g_hash_table_lookup(watch->chores, GUINT_TO_POINTER(pid));
    if (!chores) {
        chores = g_new0(ProcessChores, 1);
        g_hash_table_insert(watch->chores, GUINT_TO_POINTER(pid), chores);
    }
    HmProcess *process = hm_program_process(watch->journal->program, pid);
    uint64_t now = watch->journal->now;
    if (hm_pointers_refresh(watch->journal, process, &chores->pointers) || now >= chores->next_objects) {
        hm_suspects_add_objects(watch->suspects, process, now);
        chores->next_objects = now + MIN(now + STEP, OBJECTS_PAUSE);
    }
}

static void suspect_unplaced(HmWatch *watch, const HmEvent *event, const HmAccesses *accesses,
                             const uint64_t *instructions)
{
    for (uint32_t i = 0; i < accesses->count; i++)
        if (accesses->items[i].flags & HM_UNPLACED)
            hm_suspects_add_instruction(watch->suspects, event, &accesses->items[i], instructions[i]);
}

/* A lock's atomic also waits for the stores of its caller, which may never draw a sample of their own. */
static void suspect_callers(HmWatch *watch, const HmRecord *record, const HmEvent *event)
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

static void take_sample(HmWatch *watch, const HmRecord *record)
{
    uint64_t period = hm_sampler_period_of(watch->sampler, record);
    if (!period)
        return;
    HmJournal *journal = watch->journal;
    hm_program_thread(journal->program, record->pid, record->tid);
    do_chores(watch, record->pid);

    HmEvent event = {.kind = HM_EVENT_SAMPLE,
                     .pid = record->pid,
                     .tid = record->tid,
                     .sample = {.cpu = record->cpu, .weight = period / watch->pacing.duty}};
    uint64_t instructions[HM_MAX_ACCESSES];
    if (!hm_sites_explain_sample(watch->sites, record, &event.sample, instructions))
        hm_tracker_missed(watch->tracker, record->pid);
    hm_journal_add(journal, &event);
    watch->samples++;
    hm_runners_saw(&watch->runners, record->pid, record->tid, journal->now);
    hm_pacing_credit_sample(&watch->pacing, event.sample.weight);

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

static void take_trap(HmWatch *watch, const HmRecord *record, const HmWatchEvent *fired)
{
    hm_pacing_charge_trap(&watch->pacing);
    HmEvent event = {.kind = watch->window.aim.is_probe ? HM_EVENT_PROBE : HM_EVENT_TRAP,
                     .pid = record->pid,
                     .tid = record->tid,
                     .trap = {.cpu = record->cpu, .window = fired->window, .slot = fired->slot}};
    if (event.kind == HM_EVENT_TRAP) {
        event.trap.access = from_start_of_line(hm_sites_explain_trap(watch->sites, record, fired),
                                               fired->address & ~(uint64_t)(watch->line_size - 1));
        hm_journal_add(watch->journal, &event);
        hm_evidence_add(watch->suspects->evidence, watch->journal->program, &event);
    } else if (hm_sites_explain_probe(watch->sites, record, &event.trap.access)) {
        hm_journal_add(watch->journal, &event);
        hm_probes_add(watch->probes, &event);
        event.trap.access.role = HM_ROLE_NEARBY;
        hm_suspects_add_access(watch->suspects, &event, &event.trap.access);
    }
}

static void take_record(const HmRecord *record, void *context)
{
    HmWatch *watch = context;
    hm_journal_advance(watch->journal, record->time);
    if (record->type == PERF_RECORD_SAMPLE) {
        const HmWatchEvent *fired = hm_window_watch_of(&watch->window, record);
        if (fired)
            take_trap(watch, record, fired);
        else
            take_sample(watch, record);
        return;
    }

    hm_tracker_add(watch->tracker, record);
    if (record->type == PERF_RECORD_EXIT)
        hm_sampler_forget_thread(watch->sampler, record->tid);
    if ((record->type == PERF_RECORD_EXIT && record->pid == record->tid) ||
        (record->type == PERF_RECORD_COMM && record->is_exec))
        g_hash_table_remove(watch->chores, GUINT_TO_POINTER(record->pid));
}

static void note_window_failure(HmWatch *watch, int cause)
{
    const char *reason = cause == ENOSPC ? "none is free, as when a debugger holds them"
                         : cause == ENOENT || cause == EOPNOTSUPP ? "this kernel or hypervisor offers none"
                                                                  : g_strerror(cause);
    hm_journal_note(watch->journal,
                    "A hardware watchpoint could not be set: %s. Lines that only the clock samples show are "
                    "unconfirmed.",
                    reason);
    watch->pacing.next_window = watch->journal->now + PAUSE_AFTER_FAILURE;
}

static void open_window(HmWatch *watch, const HmAim *aim)
{
    uint64_t before = hm_own_cpu_time();
    watch->window_is_open =
        hm_window_open(&watch->window, aim, ++watch->window_count, watch->isa->register_mask);
    watch->window_opened = hm_now();
    watch->window_work = hm_own_cpu_time() - before;
    if (!watch->window_is_open && watch->window.failure)
        note_window_failure(watch, watch->window.failure);
}

/* Recorded only now: between opening and sleeping the recorder keeps one of the program's threads off a CPU.
 */
static void record_watches(HmWatch *watch)
{
    const HmAim *aim = &watch->window.aim;
    for (const HmThreadAim *thread = aim->threads; !aim->is_probe && thread < aim->threads + aim->count;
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

void hm_watch_stand_down(HmWatch *watch)
{
    if (!watch->window_is_open)
        return;
    uint64_t before = hm_own_cpu_time();
    hm_window_close(&watch->window, watch->records);
    watch->window_is_open = false;
    hm_pacing_charge_window(&watch->pacing, hm_now() - watch->journal->began, watch->window.aim.length,
                            watch->window_work + hm_own_cpu_time() - before, watch->window.aim.count);
    record_watches(watch);
}

uint64_t hm_watch_step(HmWatch *watch)
{
    HmJournal *journal = watch->journal;
    uint64_t window_end = watch->window_opened + watch->window.aim.length;
    if (watch->window_is_open && hm_now() < window_end) {
        /* Handling records can take long, and nothing may delay the closing. */
        hm_sampler_drain(watch->sampler, watch->records);
        return window_end;
    }
    hm_watch_stand_down(watch);

    uint64_t horizon = hm_now();
    hm_sampler_drain(watch->sampler, watch->records);
    hm_records_deliver(watch->records, horizon, take_record, watch);
    hm_journal_advance(journal, horizon);
    hm_tracker_catch_up(watch->tracker);
    hm_suspects_prune(watch->suspects, journal->now);

    hm_pacing_turn(&watch->pacing, watch->sampler, &watch->runners, journal->now);

    HmAim aim = {0};
    if (hm_pacing_allows_window(&watch->pacing, journal->now) &&
        hm_aim(watch->suspects, &watch->runners, journal->now, &aim))
        open_window(watch, &aim);
    if (watch->window_is_open)
        return watch->window_opened + aim.length;
    uint64_t next = MIN(journal->now + STEP, watch->pacing.next_turn);
    return journal->began +
           (watch->pacing.next_window > journal->now ? MIN(next, watch->pacing.next_window) : next);
}

bool hm_watch_window_is_open(const HmWatch *watch)
{
    return watch->window_is_open;
}

void hm_watch_finish(HmWatch *watch)
{
    hm_watch_stand_down(watch);
    uint64_t end = hm_now();
    hm_sampler_run_clock(watch->sampler, HM_CLOCK_NONE);
    hm_sampler_drain(watch->sampler, watch->records);
    hm_records_deliver(watch->records, UINT64_MAX, take_record, watch);
    g_clear_pointer(&watch->sampler, hm_sampler_free);
    hm_journal_advance(watch->journal, end);
    hm_sites_record_source_lines(watch->sites);
}
