/* Tries the old layout and the new at each offset into a line, since an allocator may give either any of
 * them. */
#include "relayout/relocation.h"
#include "whatif/trials.h"

enum {
    MOST_OFFSETS = 16,
    USUAL_ALIGNMENT = 8, /* a type that asks for more may still be given less, as by malloc */
};

static void add_variant(GPtrArray *variants, const HmScenario *scenario, uint64_t offset, bool only_offset)
{
    HmScenario *variant = hm_scenario_at_offset(scenario, offset);
    variant->only_offset = only_offset;
    variant->skips_silent_stores &= !only_offset;
    g_ptr_array_add(variants, variant);
}

static void conclude(HmWhatIf *result)
{
    HmSweep *sweep = &result->sweep;
    double removed = result->old_score.contention - result->new_score.contention;
    if (hm_score_gain(result->old_score, result->new_score) < HM_NOTABLE_GAIN)
        return;
    for (size_t i = 0; i < sweep->points->len; i++) {
        const HmSweepPoint *point = &g_array_index(sweep->points, HmSweepPoint, i);
        sweep->gains += point->before.contention - point->after.contention >= removed / 2;
        if (!sweep->equal_luck &&
            point->before.contention <= result->new_score.contention + removed * HM_NOTABLE_GAIN)
            sweep->equal_luck = point;
    }
    sweep->luck = 2 * sweep->gains > sweep->points->len ? HM_LUCK_NONE : HM_LUCK_ALIGNMENT;
}

bool hm_sweep(const HmTrials *trials, const HmScenario *scenario, GError **error)
{
    HmWhatIf *result = trials->result;
    HmFootprint footprint;
    if (!hm_scenario_measure(scenario, result->line_size, &footprint, error))
        return false;
    uint64_t step = MAX(MIN(footprint.align, USUAL_ALIGNMENT), result->line_size / MOST_OFFSETS);
    g_autoptr(GPtrArray) variants = g_ptr_array_new_with_free_func((GDestroyNotify)hm_scenario_free);
    for (uint64_t offset = 0; offset < result->line_size; offset += step) {
        add_variant(variants, scenario, offset, true);
        add_variant(variants, scenario, offset, false);
    }
    g_autofree HmScore *scores = g_new(HmScore, variants->len);
    if (!hm_score_scenarios(trials, variants, scores, error))
        return false;
    for (size_t i = 0; i < variants->len; i += 2)
        g_array_append_vals(result->sweep.points, (&(HmSweepPoint){i / 2 * step, scores[i], scores[i + 1]}),
                            1);
    conclude(result);
    return true;
}
