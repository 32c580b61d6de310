/* Scores the candidates, ranks them, and takes the best for each object. */
#include <string.h>

#include "base/order.h"
#include "base/text.h"
#include "relayout/declaration.h"
#include "relayout/relocation.h"
#include "whatif/candidates.h"
#include "whatif/elements.h"

/* Of all the contention. */
#define LEAST_GAIN 0.01

static double worth_of(HmOutlook outlook)
{
    return outlook.saved + outlook.unqueued;
}

static bool helps(const HmWhatIf *result, const HmCandidate *candidate, HmOutlook outlook)
{
    double all = result->old_score.contention, own = candidate->share * (result->before->model ? all : 1);
    return !outlook.is_undecided && all > 0 &&
           worth_of(outlook) >= MAX(LEAST_GAIN * all, HM_NOTABLE_GAIN * own);
}

/* A change that works only because of where its object happened to lie would not survive the rebuild. */
static bool score_at_worst(const HmTrials *trials, const HmCandidate *candidate, HmScore *score,
                           GError **error)
{
    enum {
        MOST_OFFSETS = 8
    };
    uint32_t line_size = trials->result->line_size;
    HmOutlook worst = hm_weigh_change(trials, candidate->scenario, *score);
    if (candidate->align >= line_size || !helps(trials->result, candidate, worst))
        return true;
    g_autoptr(GPtrArray) variants = g_ptr_array_new_with_free_func((GDestroyNotify)hm_scenario_free);
    for (uint64_t offset = 0; offset < line_size; offset += MAX(candidate->align, line_size / MOST_OFFSETS))
        g_ptr_array_add(variants, hm_scenario_at_offset(candidate->scenario, offset));
    HmScore scores[MOST_OFFSETS];
    if (!hm_score_scenarios(trials, variants, scores, error))
        return false;
    for (size_t i = 0; i < variants->len; i++) {
        HmOutlook outlook = hm_weigh_change(trials, candidate->scenario, scores[i]);
        if (worth_of(outlook) < worth_of(worst)) {
            worst = outlook;
            *score = scores[i];
        }
    }
    return true;
}

/* Those that help come first, and then those that might. */
static int compare_promise(const HmSuggestion *a, const HmSuggestion *b)
{
    return HM_DESCENDING(a->helps, b->helps) ?: HM_DESCENDING(a->outlook.is_undecided, b->outlook.is_undecided) ?: HM_DESCENDING(worth_of(a->outlook), worth_of(b->outlook));
}

/* Of those that remove nearly as much as any that is left, the one that adds the fewest bytes. */
static size_t next_best(const HmSuggestion *all, const bool *taken, size_t count)
{
    size_t most = count;
    for (size_t i = 0; i < count; i++)
        if (!taken[i] && (most == count || compare_promise(&all[i], &all[most]) < 0))
            most = i;
    size_t best = most;
    for (size_t i = 0; i < count; i++)
        if (!taken[i] && all[i].helps && all[i].bytes_added < all[best].bytes_added &&
            worth_of(all[i].outlook) >= (1 - HM_NOTABLE_GAIN) * worth_of(all[most].outlook))
            best = i;
    return best;
}

static bool choose(HmScenario *chosen, const HmScenario *candidate, uint32_t line_size)
{
    size_t before = chosen->edits->len;
    for (size_t i = 0; i < before; i++)
        if (hm_scenario_edit(chosen, i)->target == hm_scenario_edit(candidate, 0)->target)
            return false;
    g_array_append_vals(chosen->edits, candidate->edits->data, candidate->edits->len);
    HmFootprint footprint;
    bool fits = hm_scenario_measure(chosen, line_size, &footprint, NULL);
    g_array_set_size(chosen->edits, fits ? chosen->edits->len : before);
    return fits;
}

static HmSuggestion describe(const HmTrials *trials, const HmCandidate *candidate, HmScore score)
{
    HmWhatIf *result = trials->result;
    HmOutlook outlook = hm_weigh_change(trials, candidate->scenario, score);
    g_autofree char *flags = hm_scenario_spell(candidate->scenario);
    g_autofree char *declaration = hm_scenario_declare(candidate->scenario, result->line_size);
    return (HmSuggestion){.flags = hm_keep(result->strings, flags),
                          .subject = candidate->subject,
                          .declaration = hm_keep(result->strings, declaration),
                          .bytes_added = candidate->bytes_added,
                          .score = score,
                          .outlook = outlook,
                          .helps = helps(result, candidate, outlook)};
}

bool hm_suggest(const HmTrials *trials, HmScenario *chosen, GError **error)
{
    HmWhatIf *result = trials->result;
    g_autoptr(GArray) list = hm_list_candidates(trials);
    const HmCandidate *candidates = (const HmCandidate *)list->data;
    g_autoptr(GPtrArray) scenarios = g_ptr_array_new();
    for (size_t i = 0; i < list->len; i++)
        g_ptr_array_add(scenarios, candidates[i].scenario);
    g_autofree HmScore *scores = g_new(HmScore, list->len);
    if (!hm_score_scenarios(trials, scenarios, scores, error))
        return false;

    g_autofree HmSuggestion *all = g_new(HmSuggestion, list->len);
    for (size_t i = 0; i < list->len; i++) {
        if (!score_at_worst(trials, &candidates[i], &scores[i], error))
            return false;
        all[i] = describe(trials, &candidates[i], scores[i]);
    }
    g_autofree bool *taken = g_new0(bool, list->len);
    g_autoptr(GHashTable) served = g_hash_table_new(NULL, NULL);
    result->suggestions = g_array_new(FALSE, FALSE, sizeof(HmSuggestion));
    while (result->suggestions->len < list->len) {
        size_t best = next_best(all, taken, list->len);
        taken[best] = true;
        /* A change that may lose is not mixed with those that gain, whose result it would hide. */
        bool is_worth_trying =
            all[best].helps || (all[best].outlook.is_undecided && !result->suggestions->len);
        all[best].is_chosen = is_worth_trying && g_hash_table_add(served, (char *)all[best].subject) &&
                              choose(chosen, candidates[best].scenario, result->line_size);
        g_array_append_val(result->suggestions, all[best]);
    }
    return true;
}

static bool add_alternative(const HmTrials *trials, const char *text, HmCandidate *candidate, GError **error)
{
    HmFootprint footprint;
    if (!hm_scenario_add(candidate->scenario, HM_EDIT_STRIDE, text, error))
        return false;
    candidate->subject =
        hm_keep(trials->result->strings,
                hm_scenario_edit(candidate->scenario, candidate->scenario->edits->len - 1)->target);
    if (!hm_infer_elements(trials, candidate->scenario, error) ||
        !hm_scenario_measure(candidate->scenario, trials->result->line_size, &footprint, error))
        return false;
    candidate->bytes_added = footprint.bytes_added;
    return true;
}

bool hm_compare_strides(const HmTrials *trials, const char *text, HmScenario *chosen, GError **error)
{
    HmWhatIf *result = trials->result;
    int name_length = strrchr(text, '=') - text;
    g_auto(GStrv) values = g_strsplit(text + name_length + 1, ",", -1);
    size_t count = g_strv_length(values), best = 0;
    g_autofree HmCandidate *candidates = g_new0(HmCandidate, count);
    g_autofree HmScore *scores = g_new(HmScore, count);
    g_autoptr(GPtrArray) scenarios = g_ptr_array_new_with_free_func((GDestroyNotify)hm_scenario_free);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *one = g_strdup_printf("%.*s=%s", name_length, text, values[i]);
        g_ptr_array_add(scenarios, candidates[i].scenario = hm_scenario_copy(chosen));
        if (!add_alternative(trials, one, &candidates[i], error))
            return false;
    }
    if (!hm_score_scenarios(trials, scenarios, scores, error))
        return false;
    result->suggestions = g_array_new(FALSE, FALSE, sizeof(HmSuggestion));
    for (size_t i = 0; i < count; i++) {
        HmSuggestion suggestion = describe(trials, &candidates[i], scores[i]);
        g_array_append_val(result->suggestions, suggestion);
        best = scores[i].contention < scores[best].contention ? i : best;
    }
    HmSuggestion *shown = &g_array_index(result->suggestions, HmSuggestion, best);
    shown->is_chosen = shown->helps || shown->outlook.is_undecided;
    const GArray *edits = candidates[best].scenario->edits;
    g_array_append_vals(g_array_set_size(chosen->edits, 0), edits->data, edits->len);
    return true;
}
