/*
 * Two passes over a recording, neither of which keeps its events. The first finds which lines are contended.
 * The second deals out the samples' time, which depends on that: a fence's time goes to a contended store.
 */
#include "base/error.h"
#include "base/text.h"
#include "contention/findings.h"
#include "contention/probes.h"

enum {
    USUAL_LINE_SIZE = 64
};

typedef struct {
    const HmAnalysisOptions *options;
    const char *name;
    HmProfile *profile;
    HmProgram *program;
    HmProbes *probes;
    HmEvidence *evidence; /* NULL until the start event */
    HmUsage *usage;
    HmMap *threads, *cpus; /* sets of those sampled */
    double total_weight;
    uint32_t last_window;
} Analysis;

static void clear_analysis(Analysis *analysis)
{
    hm_profile_free(analysis->profile);
    hm_program_free(analysis->program);
    hm_probes_free(analysis->probes);
    hm_evidence_free(analysis->evidence);
    hm_usage_free(analysis->usage);
    hm_map_free(analysis->threads);
    hm_map_free(analysis->cpus);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Analysis, clear_analysis)

static void add_note(HmProfile *profile, const char *text)
{
    char *note = (char *)hm_keep(profile->strings, text);
    if (!g_ptr_array_find(profile->notes, note, NULL))
        g_ptr_array_add(profile->notes, note);
}

static bool start(Analysis *analysis, const HmEvent *event, GError **error)
{
    HmProfile *profile = analysis->profile;
    if (event->kind != HM_EVENT_START || !hm_line_size_is_valid(event->start.line_size))
        return hm_fail(error, HM_ERROR_INVALID, "%s is damaged: it does not begin with a sound start event",
                       analysis->name);
    if (!g_str_equal(event->start.source, "watch"))
        return hm_fail(error, HM_ERROR_UNSUPPORTED,
                       "%s comes from the source %s, which this version does not know", analysis->name,
                       event->start.source);
    profile->command = hm_keep(profile->strings, event->start.command);
    profile->line_size = analysis->options->line_size ?: event->start.line_size;
    if (profile->line_size > event->start.line_size)
        add_note(profile,
                 hm_keep_printf(profile->strings,
                                "The watchpoints were set for lines of %u bytes, so a fight that spans two "
                                "of those stays unconfirmed. Record with --line-size %u to settle it.",
                                event->start.line_size, profile->line_size));
    analysis->evidence = hm_evidence_new(profile->line_size, event->start.period);
    return true;
}

static void count(Analysis *analysis, const HmEvent *event)
{
    HmProfile *profile = analysis->profile;
    profile->seconds = MAX(profile->seconds, event->time / 1e9);
    if (event->kind == HM_EVENT_END) {
        profile->complete = true;
    } else if (event->kind == HM_EVENT_NOTE) {
        add_note(profile, event->text);
    } else if (event->kind == HM_EVENT_LOST) {
        profile->totals.lost += event->lost;
    } else if (event->kind == HM_EVENT_TRAP) {
        profile->totals.traps++;
    } else if (event->kind == HM_EVENT_WATCH) {
        profile->totals.windows += event->watch.window != analysis->last_window;
        analysis->last_window = event->watch.window;
    } else if (event->kind == HM_EVENT_SAMPLE) {
        profile->totals.samples++;
        analysis->total_weight += event->sample.weight;
        hm_map_get(analysis->cpus, (HmKey){0, event->sample.cpu});
        hm_map_get(analysis->threads, (HmKey){event->pid, event->tid});
    }
}

/* Both passes must meet threads and processes in the same order, or they would number them differently. */
static bool advance_program(Analysis *analysis, const HmEvent *event, GError **error)
{
    if (event->kind == HM_EVENT_SAMPLE || event->kind == HM_EVENT_WATCH || event->kind == HM_EVENT_TRAP)
        hm_program_thread(analysis->program, event->pid, event->tid);
    else if (event->kind == HM_EVENT_PROBE)
        hm_probes_add(analysis->probes, event);
    return hm_program_apply(analysis->program, event, error);
}

static bool gather_evidence(const HmEvent *event, void *context, GError **error)
{
    Analysis *analysis = context;
    if (!analysis->evidence)
        return start(analysis, event, error);
    if (!advance_program(analysis, event, error))
        return false;
    count(analysis, event);
    HmEvent placed = *event;
    if (event->kind == HM_EVENT_SAMPLE)
        hm_probes_place(analysis->probes, &placed);
    hm_evidence_add(analysis->evidence, analysis->program, &placed);
    return true;
}

static bool is_unresolved(const HmSampleEvent *sample)
{
    const HmAccess *first = &sample->accesses.items[0];
    return sample->flags & HM_SAMPLE_UNDECODED ||
           (sample->accesses.count && first->role == HM_ROLE_STALLED && first->flags & HM_UNPLACED);
}

static bool deal_out_time(const HmEvent *event, void *context, GError **error)
{
    Analysis *analysis = context;
    if (!advance_program(analysis, event, error))
        return false;
    if (event->kind == HM_EVENT_TRAP) {
        hm_usage_add_trap(analysis->usage, analysis->program, event);
    } else if (event->kind == HM_EVENT_SAMPLE) {
        HmEvent placed = *event;
        uint32_t probed = hm_probes_place(analysis->probes, &placed);
        analysis->profile->totals.unresolved += is_unresolved(&placed.sample);
        hm_usage_add_sample(analysis->usage, analysis->program, &placed, probed);
    }
    return true;
}

static bool replay(Analysis *analysis, HmReader *recording, HmEventHandler *handler, GError **error)
{
    hm_program_free(analysis->program);
    analysis->program = hm_program_new();
    const HmLayout *tables = analysis->options->tables;
    return (!tables || hm_catalog_add_tables(hm_program_catalog(analysis->program), tables, error)) &&
           hm_reader_replay(recording, handler, analysis, error);
}

static bool has_pointers(const HmLayout *tables)
{
    for (size_t i = 0; i < hm_layout_binding_count(tables); i++)
        if (hm_layout_binding(tables, i)->kind == HM_BINDING_POINTER)
            return true;
    return false;
}

static void note_limits(const Analysis *analysis)
{
    enum {
        FEW_SAMPLES = 100
    };
    HmProfile *profile = analysis->profile;
    const HmTotals *totals = &profile->totals;
    if (!profile->complete)
        add_note(profile, "The recording was cut short. This is what it holds.");
    if (totals->samples < FEW_SAMPLES)
        add_note(profile, "There are too few samples to rule anything out. Record a longer or busier run.");
    else if (totals->threads == 1)
        add_note(profile, "Only one thread was seen running, and it takes two to contend.");
    else if (totals->cpus == 1)
        add_note(profile, "Every sample is from one CPU. Threads contend only when they run on several.");
    profile->ignored_pointers = analysis->options->tables && has_pointers(analysis->options->tables);
    if (profile->ignored_pointers)
        add_note(profile,
                 "Pointers are read while recording, so report --layout adds types and globals but cannot "
                 "add pointers. Give the file to record --layout for those.");
    const GPtrArray *problems = hm_catalog_problems(hm_program_catalog(analysis->program));
    for (size_t i = 0; i < problems->len; i++)
        add_note(profile, problems->pdata[i]);
}

HmProfile *hm_analyze(HmReader *recording, const HmAnalysisOptions *options, GError **error)
{
    g_auto(Analysis) analysis = {.options = options,
                                 .name = hm_reader_name(recording),
                                 .profile = hm_profile_new(),
                                 .probes = hm_probes_new(),
                                 .threads = hm_map_new(1, NULL),
                                 .cpus = hm_map_new(1, NULL)};
    HmProfile *profile = analysis.profile;
    if (!replay(&analysis, recording, gather_evidence, error))
        return NULL;
    if (!analysis.evidence) {
        profile->line_size = options->line_size ?: USUAL_LINE_SIZE;
        analysis.evidence = hm_evidence_new(profile->line_size, 0);
    }
    if (options->tables &&
        !hm_catalog_check_tables(hm_program_catalog(analysis.program), options->tables, error))
        return NULL;
    profile->totals.threads = hm_map_size(analysis.threads);
    profile->totals.cpus = hm_map_size(analysis.cpus);

    hm_probes_rewind(analysis.probes);
    analysis.usage =
        hm_usage_new(analysis.evidence, profile->line_size, analysis.total_weight, profile->strings);
    if (!replay(&analysis, recording, deal_out_time, error))
        return NULL;
    hm_collect_findings(profile, analysis.program, analysis.evidence, analysis.usage);
    note_limits(&analysis);
    return g_steal_pointer(&analysis.profile);
}
