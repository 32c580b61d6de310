#include "analysis/watch/overlaps.h"

#include <string.h>

#include "analysis/sharers.h"
#include "base/time_units.h"
#include "profile/lines.h"

/* The recorder takes about so long to hear of a thread and to set a window on it. */
#define TOO_SHORT_TO_WATCH (40 * HM_MILLISECOND)

enum {
    MANY_LINES = 6,
    LEAST_OVERLAPS_ON_ONE_OF_MANY = 2,
    MOST_VERDICTS_PER_POOL = 8,
    OVERLAPS_PER_EXCEPTION = 20,
};

static bool had_short_lives(const HmLineEvidence *evidence, const HmProgram *program)
{
    for (uint32_t i = 0; i < MIN(evidence->overlaps, HM_REMEMBERED_OVERLAPS); i++) {
        const HmThread *a = hm_program_thread_by_index(program, evidence->overlapping[i][0]);
        const HmThread *b = hm_program_thread_by_index(program, evidence->overlapping[i][1]);
        if (MIN(a->ended - a->born, b->ended - b->born) > TOO_SHORT_TO_WATCH)
            return false;
    }
    return true;
}

static void add_sharer(GArray *sharers, const HmAnalysis *analysis, const HmLine *line, uint32_t thread)
{
    for (size_t i = 0; i < sharers->len; i++)
        if (g_array_index(sharers, HmSharer, i).thread == thread)
            return;
    HmSharer *sharer =
        hm_sharers_add(sharers, analysis, line, thread, (double)analysis->profile->totals.samples);
    memset(sharer->uses, HM_BYTE_UNUSED, sizeof sharer->uses);
    for (size_t i = 0; i < sharer->holdings->len; i++) {
        const HmHolding *holding = &g_array_index(sharer->holdings, HmHolding, i);
        bool writes = holding->flags & HM_WRITE;
        for (uint32_t at = holding->span.offset; at < holding->span.offset + holding->span.size; at++) {
            sharer->uses[at] = MAX(sharer->uses[at], writes ? HM_BYTE_WRITTEN : HM_BYTE_READ);
            *(writes ? &sharer->rates[at].writes : &sharer->rates[at].reads) = 1;
        }
    }
}

/* The verdict rests on the threads of a few overlaps. It stands only if nearly all the others were of its
 * kind. */
static bool fits_all_overlaps(HmSharing sharing, const HmLineEvidence *evidence)
{
    uint32_t exceptions = sharing == HM_SHARING_FALSE  ? evidence->same_byte_overlaps
                          : sharing == HM_SHARING_TRUE ? evidence->overlaps - evidence->same_byte_overlaps
                                                       : evidence->overlaps;
    return exceptions * OVERLAPS_PER_EXCEPTION <= evidence->overlaps;
}

void hm_judge_line_by_overlaps(HmLine *line, const HmLineEvidence *evidence, const HmAnalysis *analysis,
                               HmPools *pools)
{
    HmPoolOverlaps *pool = hm_pools_overlaps(pools, line->sketch->line);
    if (!pool || pool->overlaps < HM_OVERLAPS_TO_CONFIRM ||
        evidence->overlaps < LEAST_OVERLAPS_ON_ONE_OF_MANY)
        return;
    bool is_crowded = hm_line_users_seldom_meet(evidence);
    bool is_brief =
        evidence->overlaps >= HM_OVERLAPS_TO_CONFIRM && had_short_lives(evidence, analysis->program);
    bool is_passing =
        pool->lines_with_overlaps >= MANY_LINES &&
        (pool->sampled_verdicts < MOST_VERDICTS_PER_POOL || evidence->overlaps >= HM_OVERLAPS_TO_CONFIRM);
    /* Where a window could have been set, it would see the cheap accesses too, so its word is waited for. */
    if (!is_crowded && !is_brief && !is_passing)
        return;

    g_autoptr(GArray) sharers = hm_sharers_new();
    for (uint32_t i = 0; i < 2 * MIN(evidence->overlaps, HM_REMEMBERED_OVERLAPS); i++)
        add_sharer(sharers, analysis, line, evidence->overlapping[i / 2][i % 2]);
    hm_line_judge(line, sharers, NULL);
    if (!fits_all_overlaps(line->sharing, evidence)) {
        hm_line_doubt(line, NULL);
        return;
    }
    line->moved = line->watch.is_judged_by_samples = true;
    pool->sampled_verdicts++;
}
