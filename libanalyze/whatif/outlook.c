/*
 * What a change's figures come to. Its transfers do not tell all. Parting two busy fields may leave their sum
 * as it is and still halve the queue at the line. And padding an array spares its writers, but makes every
 * scan read more lines. What those cost depends on prefetching and on the size of the caches, which the model
 * leaves out, so where they outnumber the transfers saved it does not call the result.
 */
#include "relayout/relocation.h"
#include "whatif/trials.h"

static bool changes_line(const HmTrials *trials, HmRelocation *relocation, const HmLine *line)
{
    for (size_t i = 0; i < line->uses->len; i++)
        if (hm_move_use(trials, relocation, line, hm_line_use(line, i)).is_changed)
            return true;
    return false;
}

/* The recorded layout's contended lines that a scenario changes. */
typedef struct {
    const HmLine *busiest; /* NULL if there are none */
    double transfers, queued;
} Changed;

static Changed find_changed(const HmTrials *trials, const HmScenario *scenario)
{
    g_autoptr(HmRelocation) relocation = hm_relocation_new(scenario, trials->result->line_size);
    const GPtrArray *lines = trials->result->before->lines;
    Changed changed = {0};
    for (size_t i = 0; i < lines->len; i++) {
        const HmLine *line = lines->pdata[i];
        if (line->sharing == HM_SHARING_UNCONFIRMED || !changes_line(trials, relocation, line))
            continue;
        changed.busiest = changed.busiest ?: line;
        changed.transfers += hm_coherence_transfers(line->coherence);
        changed.queued += line->sharing == HM_SHARING_TRUE ? 0 : line->coherence->transfers_queued;
    }
    return changed;
}

/* Spreading out what one thread writes and the others all want makes each line quieter, but ends no conflict.
 */
static bool has_rivals_to_part(const HmLine *line)
{
    const HmUse *writer = NULL;
    for (const HmUse *use = hm_line_use(line, 0); use < hm_line_use(line, line->uses->len); use++) {
        /* Whoever set the line up took it once at most. */
        if (!use->writes || use->transfers <= 1)
            continue;
        if (use->threads > 1 || (writer && writer->thread != use->thread))
            return true;
        writer = use;
    }
    return line->sharing != HM_SHARING_TRUE;
}

static double rise(uint64_t before, uint64_t after)
{
    return after > before ? after - before : 0;
}

HmOutlook hm_weigh_change(const HmTrials *trials, const HmScenario *scenario, HmScore score)
{
    HmScore old = trials->result->old_score;
    HmOutlook outlook = {.saved = old.contention - score.contention};
    if (!trials->result->before->model)
        return outlook;
    Changed changed = find_changed(trials, scenario);
    outlook.busiest_before = changed.busiest ? hm_coherence_transfers(changed.busiest->coherence) : 0;
    bool can_relieve = changed.busiest && has_rivals_to_part(changed.busiest);
    double relief = can_relieve ? rise(score.busiest_changed, outlook.busiest_before) : 0;
    if (can_relieve)
        outlook.unqueued = changed.queued * MIN(1, relief / MAX(changed.busiest->model.transfers_false, 1));

    double notable = HM_NOTABLE_GAIN * (changed.transfers ?: old.contention);
    bool has_fewer_conflicts = outlook.saved > notable || relief > HM_NOTABLE_GAIN * outlook.busiest_before;
    outlook.more_reads =
        MAX(rise(old.scan_lines, score.scan_lines), rise(old.clean_fills, score.clean_fills));
    outlook.is_undecided = has_fewer_conflicts && outlook.more_reads > MAX(outlook.saved, notable);
    return outlook;
}
