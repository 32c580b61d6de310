#include "contention/findings.h"

#include "base/order.h"
#include "contention/advice.h"
#include "contention/handoffs.h"
#include "contention/lines.h"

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

static int compare_by_traps(const void *left, const void *right)
{
    const HmThreadEvidence *a = *(void *const *)left, *b = *(void *const *)right;
    return HM_DESCENDING(a->traps, b->traps) ?: HM_ASCENDING(a->thread, b->thread);
}

/* A thread that only ever had the line to itself, such as the one that set it up, is no party to the fight.
 */
static GArray *make_parties(const HmLine *line, const HmWatchEvidence *watched, const HmProfile *profile)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    bool crowded = watched->threads->len >= HM_REMEMBERED_THREADS;
    for (size_t i = 0; i < watched->threads->len; i++) {
        HmThreadEvidence *thread = watched->threads->pdata[i];
        if (hm_thread_is_active(thread) && (thread->had_company || crowded))
            g_ptr_array_add(threads, thread);
    }
    g_ptr_array_sort(threads, compare_by_traps);

    GArray *parties = hm_parties_new();
    for (size_t i = 0; i < MIN(threads->len, HM_MAX_PARTIES); i++) {
        const HmThreadEvidence *thread = threads->pdata[i];
        HmParty *party = hm_parties_add(parties, line, thread->thread, profile->totals.samples);
        hm_thread_byte_uses(thread, profile->line_size, party->uses);
    }
    return parties;
}

/* Gives the line's uses all the unplaced time of their code, in equal parts. Returns whether there is any. */
static bool add_unplaced_time(HmLine *line, const HmUsage *usage)
{
    g_autoptr(HmMap) counts = hm_map_new(sizeof(uint32_t), NULL);
    for (size_t i = 0; i < line->uses->len; i++) {
        const HmUse *use = hm_line_use(line, i);
        *(uint32_t *)hm_map_get(counts, (HmKey){use->thread, use->code}) += !use->approximate;
    }
    bool any = false;
    for (size_t i = 0; i < line->uses->len; i++) {
        HmUse *use = hm_line_use(line, i);
        double share = hm_usage_unplaced_share(usage, use->thread, use->code);
        if (use->approximate || share == 0)
            continue;
        use->share += share / *(uint32_t *)hm_map_get(counts, (HmKey){use->thread, use->code});
        any = true;
    }
    return any;
}

/* Whether threads that no window caught spend a tenth of the line's time reading what a party writes. */
static bool outsiders_use_written_bytes(const HmLine *line, const GArray *parties)
{
    double share = 0;
    for (size_t i = 0; i < line->uses->len; i++) {
        const HmUse *use = hm_line_use(line, i);
        bool is_party = false, written = false;
        for (size_t j = 0; j < parties->len; j++) {
            const HmParty *party = &g_array_index(parties, HmParty, j);
            is_party |= party->thread == use->thread;
            written |= hm_party_use(party, use->span) == HM_BYTE_WRITTEN;
        }
        share += !is_party && written && !(use->flags & HM_WRITE) ? use->share : 0;
    }
    return share > 0.1 * line->share;
}

/* A thread that takes over another's task writes what that one wrote. One that only reads it does not. */
static bool some_party_only_reads_written_bytes(const GArray *parties)
{
    for (uint32_t at = 0; at < HM_MAX_LINE_SIZE; at++) {
        bool read = false, written = false;
        for (size_t i = 0; i < parties->len; i++) {
            read |= g_array_index(parties, HmParty, i).uses[at] == HM_BYTE_READ;
            written |= g_array_index(parties, HmParty, i).uses[at] == HM_BYTE_WRITTEN;
        }
        if (read && written)
            return true;
    }
    return false;
}

static HmSharing verdict_of(const GArray *parties, bool in_turns)
{
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(HmPair));
    return hm_judge(parties, in_turns, pairs);
}

/*
 * A verdict has to hold whichever way the unknowns lie. One is whether threads use the same bytes only in
 * turns. Another is time that could not be placed: if traps show its code on this line, anything from none to
 * all of it was spent here.
 */
static void judge_line(HmLine *line, const HmLineEvidence *evidence, const HmProfile *profile,
                       const HmUsage *usage)
{
    g_autoptr(GArray) parties = make_parties(line, evidence->watched, profile);
    HmTurns turns = hm_line_bytes_go_in_turns(evidence);
    if (turns == HM_TURNS_SHOWN && line->threads < HM_REMEMBERED_THREADS && !line->tasks_move &&
        some_party_only_reads_written_bytes(parties))
        turns = HM_TURNS_POSSIBLE;
    bool in_turns =
        turns == HM_TURNS_SHOWN || (line->tasks_move && hm_line_bytes_only_follow_tasks(evidence));
    hm_line_judge(line, parties, in_turns);
    if (line->tasks_move && line->sharing >= HM_SHARING_TRUE && !hm_line_bytes_are_used_at_once(evidence)) {
        hm_line_doubt(
            line,
            "Several threads used the same bytes, but were not seen to at once, so a goroutine may only "
            "have moved. A longer recording may settle it.");
        return;
    }

    bool may_be_true = line->sharing == HM_SHARING_FALSE && !line->tasks_move &&
                       line->threads < HM_REMEMBERED_THREADS && outsiders_use_written_bytes(line, parties);
    if (may_be_true || (turns == HM_TURNS_POSSIBLE && verdict_of(parties, true) != line->sharing)) {
        hm_line_doubt(line, NULL);
        return;
    }

    g_autoptr(GArray) uses = g_array_copy(line->uses);
    HmLine dearest = {.uses = uses};
    if (!add_unplaced_time(&dearest, usage))
        return;
    g_autoptr(GArray) dearest_parties = make_parties(&dearest, evidence->watched, profile);
    if (verdict_of(dearest_parties, in_turns) != line->sharing)
        hm_line_doubt(line, NULL);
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

static HmLine *make_line(const HmProfile *profile, const HmProgram *program, const HmLineEvidence *evidence,
                         const HmLineUsage *usage)
{
    HmLine *line = hm_line_new();
    line->pid = usage->pid;
    line->address = usage->address;
    line->mapping = usage->mapping;
    line->shared_mapping = usage->shared_mapping;
    line->deferred_share = usage->deferred_share;
    line->probed_share = usage->probed_share;
    line->cpus = hm_map_size(usage->cpus);
    if (evidence->watched) {
        line->windows = evidence->watched->windows;
        line->bounced_windows = evidence->watched->bounced_windows;
    }
    line->moved = line->bounced_windows || hm_line_standing(evidence) == HM_STANDING_CONTENDED;
    copy_uses(line, usage);
    hm_line_complete(line, program, profile->strings);
    hm_line_list_callers(line, usage->callers, hm_program_catalog(program), profile->strings);
    return line;
}

void hm_collect_findings(HmProfile *profile, const HmProgram *program, const HmEvidence *evidence,
                         const HmUsage *usage)
{
    const HmMap *known = hm_evidence_lines(evidence), *used = hm_usage_lines(usage);
    for (size_t i = 0; i < hm_map_size(used); i++) {
        const HmLineUsage *seen = hm_map_value(used, i);
        const HmLineEvidence *shown = hm_map_find(known, seen->key);
        HmLine *line = make_line(profile, program, shown, seen);
        if (shown->watched && hm_line_standing(shown) == HM_STANDING_CONTENDED)
            judge_line(line, shown, profile, usage);
        find_later_atomics(line, profile, program, usage);
        hm_advise(line, profile);
        g_ptr_array_add(profile->lines, line);
    }
    hm_profile_rank(profile);

    HmTotals *totals = &profile->totals;
    for (size_t i = 0; i < hm_map_size(known); i++) {
        totals->cleared_lines += hm_line_is_cleared(hm_map_value(known, i));
        totals->lines_in_turns += hm_line_standing(hm_map_value(known, i)) == HM_STANDING_IN_TURNS;
    }
    hm_total_fields(profile, hm_usage_fields(usage), false);
}
