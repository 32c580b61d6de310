#include "contention/findings.h"

#include "contention/caveats.h"
#include "contention/lines.h"
#include "contention/watched.h"

/* Whether narrower watches went on to place an access that a wide one could not. */
static bool was_placed_later(const HmMap *uses, const HmUse *vague)
{
    for (size_t i = 0; i < hm_map_size(uses); i++) {
        const HmUse *use = hm_map_value(uses, i);
        if (!use->approximate && use->thread == vague->thread && use->code == vague->code &&
            use->span.offset / HM_WORD == vague->span.offset / HM_WORD)
            return true;
    }
    return false;
}

static void copy_uses(HmLine *line, const HmLineUsage *usage)
{
    for (size_t i = 0; i < hm_map_size(usage->uses); i++) {
        const HmUse *use = hm_map_value(usage->uses, i);
        if (!use->approximate || !was_placed_later(usage->uses, use))
            g_array_append_vals(line->uses, use, 1);
    }
}

/* Decoding does not follow calls, so a store cannot be blamed for the lock that the next function takes. */
static void find_later_atomics(HmLine *line, const HmProfile *profile, const HmProgram *program,
                               const HmUsage *usage)
{
    g_autoptr(HmMap) storing = hm_map_new(1, NULL);
    for (size_t i = 0; i < line->uses->len; i++)
        if (hm_line_use(line, i)->writes && !(hm_line_use(line, i)->flags & HM_ATOMIC))
            hm_map_get(storing, (HmKey){0, hm_line_use(line, i)->thread});
    line->has_plain_stores = hm_map_size(storing) > 0;
    uint32_t code;
    line->later_atomics_share = hm_usage_uncontended_atomics(usage, storing, &code);
    line->later_atomics_function =
        hm_name_function(hm_catalog_code(hm_program_catalog(program), code), profile->strings);
}

static void fill_line(const HmProfile *profile, const HmProgram *program, const HmLineEvidence *evidence,
                      const HmLineUsage *usage)
{
    HmLine *line = usage->line;
    line->cpus = hm_map_size(usage->cpus);
    if (evidence->watched) {
        line->windows = evidence->watched->windows;
        line->bounced_windows = evidence->watched->bounced_windows;
    }
    line->moved = line->bounced_windows || hm_line_standing(evidence) == HM_STANDING_CONTENDED;
    copy_uses(line, usage);
    hm_line_complete(line, program, profile->strings);
    hm_line_list_callers(line, usage->callers, hm_program_catalog(program), profile->strings);
}

void hm_collect_findings(HmProfile *profile, const HmProgram *program, const HmEvidence *evidence,
                         const HmUsage *usage)
{
    const HmMap *known = hm_evidence_lines(evidence), *used = hm_usage_lines(usage);
    for (size_t i = 0; i < hm_map_size(used); i++) {
        const HmLineUsage *seen = hm_map_value(used, i);
        const HmLineEvidence *shown = hm_map_find(known, seen->key);
        HmLine *line = seen->line;
        fill_line(profile, program, shown, seen);
        if (shown->watched && hm_line_standing(shown) == HM_STANDING_CONTENDED)
            hm_judge_watched_line(line, shown, profile, usage);
        find_later_atomics(line, profile, program, usage);
        hm_advise_on_watched_line(line, profile);
    }
    hm_profile_rank(profile);

    HmTotals *totals = &profile->totals;
    for (size_t i = 0; i < hm_map_size(known); i++) {
        totals->cleared_lines += hm_line_is_cleared(hm_map_value(known, i));
        totals->lines_in_turns += hm_line_standing(hm_map_value(known, i)) == HM_STANDING_IN_TURNS;
    }
    hm_total_fields(profile, hm_usage_fields(usage), false);
}
