/*
 * The model source's analysis. The first pass runs the protocol and counts each line's transfers. The second
 * runs it again on the lines that had any, to class them, and looks closely at those that will be reported.
 */
#include "analysis/model/findings.h"
#include "analysis/model/gaps.h"
#include "analysis/model/scans.h"
#include "base/order.h"
#include "profile/lines.h"

const HmSource hm_source_model = {.name = "model",
                                  .evidence = "modelled",
                                  .share_of = "transfers",
                                  .whole = "all transfers",
                                  .count_unit = "accesses",
                                  .knows_hitm = true,
                                  .knows_transfers = true};

enum {
    /* Starting, handing over and taking turns in long phases all move a line less than this. */
    LEAST_TRANSFERS = 10,
    MOST_ACCESSES_PER_TRANSFER = 100000, /* of an average thread */
    /* In a short run, a line below that is still listed, as a suspect. */
    MOST_ACCESSES_PER_SUSPECT_TRANSFER = 1000,
    MOST_DETAILS = 20000,
};

/* A simulated line, in the second pass. */
typedef struct {
    HmTenures *tenures; /* NULL for one without transfers */
    uint32_t detail;    /* its index plus one */
    uint8_t array;
    bool is_met, is_chosen;
} Line;

typedef struct {
    HmDetailing detailing;
    HmScans *scans;
    Line *lines;
    size_t line_count;
    GPtrArray *details;
    uint64_t accesses; /* before the batch in hand */
} Model;

static void clear_model(Model *model)
{
    for (size_t i = 0; i < model->line_count; i++)
        hm_tenures_free(model->lines[i].tenures);
    g_free(model->lines);
    g_ptr_array_unref(model->details);
    hm_scans_free(model->scans);
    hm_ledger_free(model->detailing.ledger);
    hm_simulation_free(model->detailing.simulation);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Model, clear_model)

static int compare_by_transfers(const void *left, const void *right, void *lines)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const HmSimulatedLine *line = lines;
    return HM_DESCENDING(line[a].transfers, line[b].transfers) ?: HM_ASCENDING(a, b);
}

static void choose_lines(Model *model, uint64_t least_transfers)
{
    HmSimulation *simulation = model->detailing.simulation;
    model->line_count = hm_map_size(simulation->by_key);
    model->lines = g_new0(Line, model->line_count);
    g_autoptr(GArray) worthy = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < model->line_count; i++)
        if (hm_contested_transfers(&simulation->lines[i]) >= least_transfers)
            g_array_append_val(worthy, i);
    g_array_sort_with_data(worthy, compare_by_transfers, simulation->lines);
    for (size_t i = 0; i < MIN(worthy->len, MOST_DETAILS); i++)
        model->lines[g_array_index(worthy, uint32_t, i)].is_chosen = true;
    model->detailing.profile->unlisted_lines = worthy->len - MIN(worthy->len, MOST_DETAILS);
}

/*
 * Names every byte of the line that the first pass saw used. Most lines lie in unnamed memory, so the search
 * stops early if neither this access nor the first such byte has a name.
 */
static void note_used_objects(const Model *model, const HmStep *step)
{
    const HmSimulation *simulation = model->detailing.simulation;
    HmLedger *ledger = model->detailing.ledger;
    HmProcess *process = step->access->actor->process;
    uint64_t start = step->address - step->slice.offset, known_to = 0;
    bool has_names = hm_ledger_note_use(ledger, step->batch->program, process, step->address) != 0;
    for (uint64_t left = simulation->lines[step->slice.line].touched; left; left &= left - 1) {
        uint64_t address = start + (__builtin_ctzll(left) << simulation->touch_shift);
        if (address >= known_to)
            known_to = hm_ledger_note_use(ledger, step->batch->program, process, address);
        if (!known_to && !has_names)
            return;
        has_names = true;
    }
}

static void meet(Model *model, Line *line, const HmStep *step)
{
    const HmSimulation *simulation = model->detailing.simulation;
    line->is_met = true;
    if (!simulation->relocation)
        note_used_objects(model, step);
    line->array = hm_scans_array_near(model->scans, step->access->actor->process, step->address);
    if (simulation->lines[step->slice.line].transfers)
        line->tenures = hm_tenures_new(simulation->line_size);
    if (line->is_chosen) {
        g_ptr_array_add(model->details, hm_detail_new(&model->detailing, step));
        line->detail = model->details->len;
    }
}

static void take_step(Model *model, const Line *line, HmStep *step)
{
    const HmActor *actor = step->access->actor;
    HmProfile *profile = model->detailing.profile;
    HmDirectoryEntry *entry = &model->detailing.simulation->lines[step->slice.line].directory;
    step->miss = hm_directory_hit(entry, actor->core.number, step->writes)
                     ? (HmMiss){0}
                     : hm_directory_miss(entry, actor->core, step->writes, step->batch->sockets);
    if (step->miss.kind == HM_MISS_FIRST_TOUCH)
        hm_tenures_forget(line->tenures);
    HmHolder *holder = hm_tenures_holder(line->tenures, actor->core.number);
    step->need = hm_tenures_access(line->tenures, holder, step->miss, step->slice.offset, step->slice.size,
                                   step->writes);
    profile->model->counts.transfers_true += step->need.proves;
    if (hm_is_transfer(step->miss))
        hm_timeline_add_total(profile->timeline, step->time, 1);
    if (line->detail)
        hm_detail_add(model->details->pdata[line->detail - 1], &model->detailing, holder, step);
    else if (hm_is_transfer(step->miss))
        hm_ledger_charge(profile, hm_ledger_entry(model->detailing.ledger, step->batch->program,
                                                  actor->process, step->address, step->slice.size));
}

static void look_closely(const HmBatch *batch, void *context)
{
    Model *model = context;
    HmSimulation *simulation = model->detailing.simulation;
    HmStep step = {.batch = batch};
    for (const HmTraced *access = batch->accesses; access < batch->accesses + batch->count; access++) {
        HmSlice slice;
        for (uint64_t at = access->address, end = at + access->size; at < end; at += slice.size) {
            slice = hm_simulation_locate(simulation, batch, access->actor, at, end - at);
            /* The first pass met every line, unless the file has been rewritten since. */
            if (G_UNLIKELY(slice.line >= model->line_count))
                continue;
            Line *line = &model->lines[slice.line];
            if (line->is_met && !line->tenures && !line->array)
                continue;
            step.access = access;
            step.time = model->accesses + (access - batch->accesses);
            step.address = at;
            step.slice = slice;
            step.writes = hm_simulation_writes(simulation, access->flags);
            if (G_UNLIKELY(!line->is_met))
                meet(model, line, &step);
            if (line->array && !(access->flags & HM_WRITE))
                hm_scans_read(model->scans, line->array, access->actor, at, slice.line);
            if (line->tenures)
                take_step(model, line, &step);
        }
    }
    model->accesses += batch->count;
}

static void sum_up(HmProfile *profile, const HmSimulation *simulation, const HmReplayed *replayed)
{
    HmModelFigures *figures = profile->model;
    uint64_t skipped = simulation->skips_silent_stores ? replayed->silent_stores : 0;
    figures->machine = replayed->machine;
    figures->accesses = replayed->accesses;
    figures->busiest = hm_simulation_busiest(simulation, false);
    figures->limited = replayed->limited;
    figures->counts = simulation->counts;
    profile->totals.loads = figures->counts.loads = replayed->loads + skipped;
    profile->totals.stores = figures->counts.stores = replayed->stores - skipped;
    profile->totals.hitm = hm_coherence_misses(&figures->counts, HM_MISS_MODIFIED);
    profile->totals.threads = replayed->threads;
    profile->totals.cpus = replayed->cores;
}

bool hm_analyze_model(HmAnalysis *analysis, GError **error)
{
    HmProfile *profile = analysis->profile;
    profile->model = hm_model_figures_new();
    HmSimulation *simulation = hm_simulation_new(analysis->options->scenario, profile->line_size);
    g_auto(Model) model = {.detailing = {profile, hm_ledger_new(profile), simulation},
                           .scans = hm_scans_new(profile),
                           .details = g_ptr_array_new_with_free_func((GDestroyNotify)hm_detail_free)};
    simulation->on_busy_line = hm_scans_consider;
    simulation->context = model.scans;
    HmReplayed replayed;
    if (!hm_replay(analysis, hm_simulation_run, simulation, &replayed, error))
        return false;
    sum_up(profile, simulation, &replayed);

    uint64_t least =
        MAX(LEAST_TRANSFERS, replayed.accesses / MAX(replayed.threads, 1) / MOST_ACCESSES_PER_TRANSFER);
    choose_lines(&model, MIN(least, MAX(2, replayed.accesses / MOST_ACCESSES_PER_SUSPECT_TRANSFER)));
    hm_simulation_rewind(simulation);
    /* The trace has the order of the accesses and not their virtual time, and real time would not repeat. */
    profile->timeline = hm_timeline_new(0, replayed.accesses, "accesses", "transfers");
    if (!hm_replay(analysis, look_closely, &model, &replayed, error))
        return false;

    for (size_t i = 0; i < model.line_count; i++)
        if (model.lines[i].detail)
            ((HmDetail *)model.details->pdata[model.lines[i].detail - 1])->line->cpus =
                model.lines[i].tenures->count;
    hm_model_findings(profile, model.details, analysis->program, least);
    hm_scans_finish(model.scans, profile->model->scans);
    hm_profile_rank(profile);
    hm_ledger_total(profile);
    profile->complete &= !replayed.limited;
    hm_model_add_gaps(profile, &replayed);
    return true;
}
