#include "contention/watched.h"

#include "base/order.h"
#include "contention/handoffs.h"
#include "contention/lines.h"

/* A line with a first verdict, and what that rests on. */
typedef struct {
    const HmLine *line;
    const HmLineEvidence *evidence;
    const HmProfile *profile;
    const HmUsage *usage;
    const GArray *parties;
    HmTurns turns;
    bool in_turns; /* as it was judged */
} Case;

static int compare_by_traps(const void *left, const void *right)
{
    const HmThreadEvidence *a = *(void *const *)left, *b = *(void *const *)right;
    return HM_DESCENDING(a->traps, b->traps) ?: HM_ASCENDING(a->thread, b->thread);
}

static GArray *make_parties(const HmLine *line, const HmWatchEvidence *watched, const HmProfile *profile)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (size_t i = 0; i < watched->threads->len; i++) {
        HmThreadEvidence *thread = watched->threads->pdata[i];
        if (hm_thread_is_party(watched, thread))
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

/* Too few to hand tasks about in a pool, or to slip past every window by chance. */
static bool has_few_steady_threads(const HmLine *line)
{
    return line->threads < HM_REMEMBERED_THREADS && !line->tasks_move;
}

static HmTurns find_turns(const HmLine *line, const HmLineEvidence *evidence, uint32_t line_size)
{
    bool is_in_doubt = has_few_steady_threads(line) && hm_line_has_unmet_reader(evidence, line_size);
    return is_in_doubt ? HM_TURNS_POSSIBLE : hm_line_bytes_go_in_turns(evidence);
}

static HmSharing verdict_of(const GArray *parties, bool in_turns)
{
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(HmPair));
    return hm_judge(parties, in_turns, pairs);
}

static bool a_task_may_only_have_moved(const Case *c)
{
    return c->line->tasks_move && c->line->sharing >= HM_SHARING_TRUE &&
           !hm_line_bytes_are_used_at_once(c->evidence);
}

static bool is_outsiders_read_of_written_bytes(const Case *c, const HmUse *use)
{
    bool written = false;
    for (size_t i = 0; i < c->parties->len; i++) {
        const HmParty *party = &g_array_index(c->parties, HmParty, i);
        if (party->thread == use->thread)
            return false;
        written |= hm_party_use(party, use->span) == HM_BYTE_WRITTEN;
    }
    return written && !(use->flags & HM_WRITE);
}

/*
 * Threads that no window caught read what a party writes, and would make the line mixed. All their time on it
 * would count, whichever bytes they stalled on, and they would answer for about as much of the writers'.
 */
static bool outsiders_may_share_truly(const Case *c)
{
    if (c->line->sharing != HM_SHARING_FALSE || !has_few_steady_threads(c->line))
        return false;
    g_autoptr(HmMap) readers = hm_map_new(1, NULL);
    for (size_t i = 0; i < c->line->uses->len; i++)
        if (is_outsiders_read_of_written_bytes(c, hm_line_use(c->line, i)))
            hm_map_get(readers, (HmKey){0, hm_line_use(c->line, i)->thread});
    double share = 0;
    for (size_t i = 0; i < c->line->uses->len; i++)
        if (hm_map_find(readers, (HmKey){0, hm_line_use(c->line, i)->thread}))
            share += hm_line_use(c->line, i)->share;
    return 2 * share * HM_PARTS_FOR_MIXED > c->line->share;
}

static bool taking_turns_would_change_it(const Case *c)
{
    return c->turns == HM_TURNS_POSSIBLE && verdict_of(c->parties, true) != c->line->sharing;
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

/* If traps show its code on this line, anything from none to all of that time was spent here. */
static bool unplaced_time_would_change_it(const Case *c)
{
    g_autoptr(GArray) uses = g_array_copy(c->line->uses);
    HmLine dearest = {.uses = uses};
    if (!add_unplaced_time(&dearest, c->usage))
        return false;
    g_autoptr(GArray) parties = make_parties(&dearest, c->evidence->watched, c->profile);
    return verdict_of(parties, c->in_turns) != c->line->sharing;
}

/* No longer recording would help then. */
static bool only_masks_withhold_verdict(const Case *c)
{
    g_autoptr(GArray) parties = make_parties(c->line, c->evidence->watched, c->profile);
    for (size_t i = 0; i < parties->len; i++)
        g_array_index(parties, HmParty, i).masks = false;
    return verdict_of(parties, c->in_turns) != HM_SHARING_UNCONFIRMED;
}

static const struct {
    bool (*undoes_verdict)(const Case *c);
    const char *explanation; /* NULL where thin evidence is all that there is to say */
} unknowns[] = {
    {a_task_may_only_have_moved, "Several threads used the same bytes, but were not seen to at once, so a "
                                 "goroutine may only have moved. A longer recording may settle it."},
    {outsiders_may_share_truly, NULL},
    {taking_turns_would_change_it, NULL},
    {unplaced_time_would_change_it, NULL},
};

void hm_judge_watched_line(HmLine *line, const HmLineEvidence *evidence, const HmProfile *profile,
                           const HmUsage *usage)
{
    g_autoptr(GArray) parties = make_parties(line, evidence->watched, profile);
    HmTurns turns = find_turns(line, evidence, profile->line_size);
    bool in_turns =
        turns == HM_TURNS_SHOWN || (line->tasks_move && hm_line_bytes_only_follow_tasks(evidence));
    hm_line_judge(line, parties, in_turns);

    const Case judged = {line, evidence, profile, usage, parties, turns, in_turns};
    if (line->sharing == HM_SHARING_UNCONFIRMED && only_masks_withhold_verdict(&judged))
        hm_line_doubt(line, "The line moves between CPUs, and the threads seem to use the same bytes. But a "
                            "masked vector access, as in a short memset or memcpy, may use fewer bytes than "
                            "it seems to. See whether the code means to share them.");
    for (size_t i = 0; i < G_N_ELEMENTS(unknowns) && line->sharing != HM_SHARING_UNCONFIRMED; i++)
        if (unknowns[i].undoes_verdict(&judged))
            hm_line_doubt(line, unknowns[i].explanation);
}
