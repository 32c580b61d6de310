#include "analysis/watch/caveats.h"

#include "fix/advice.h"

#define CHEAP_SHARE 0.01
#define NOTABLE_PART 0.25

static bool has_plain_stores(const HmLine *line)
{
    for (size_t i = 0; i < line->uses->len; i++)
        if (hm_line_use(line, i)->writes && !(hm_line_use(line, i)->flags & HM_ATOMIC))
            return true;
    return false;
}

static void qualify_cost(HmLine *line, const HmProfile *profile)
{
    uint32_t cpus = profile->totals.cpus;
    if (line->watch.is_judged_by_samples)
        HM_ADVISE(line, profile,
                  "This verdict rests on samples of two threads that were on the line at once, since they "
                  "left it too soon for a watchpoint. An access that seldom stalls may have gone unseen.");
    if (line->spread.lines)
        HM_ADVISE(line, profile,
                  "The same code uses %u more lines of this kind, which are taken to be like it. %u were "
                  "checked, and %u "
                  "of those were contended.",
                  line->spread.lines, line->spread.exemplars + line->spread.cleared, line->spread.exemplars);
    if (line->watch.deferred_share > NOTABLE_PART * line->share)
        HM_ADVISE(
            line, profile,
            "%.0f%% of this time lands elsewhere: on a later fence or atomic that waits for these stores.",
            100 * line->watch.deferred_share / line->share);
    if (line->watch.probed_share > NOTABLE_PART * line->share)
        HM_ADVISE(
            line, profile,
            "The share is an estimate: the code overwrites its address register, so its time is spread over "
            "the addresses that a breakpoint saw it use.");
    if (line->watch.later_stall_share > 0)
        HM_ADVISE(
            line, profile,
            "The share is a lower bound. The cost of a plain store lands on later stores and atomics, and "
            "these threads spend another %.0f%% of the time on those, as in %s.",
            100 * line->watch.later_stall_share, line->watch.later_stall_function ?: "unknown code");
    else if (line->is_lower_bound)
        HM_ADVISE(line, profile,
                  "The share is a lower bound. These plain stores are frequent, and their cost lands on "
                  "later code.");
    else if (line->share < CHEAP_SHARE && !line->spread.lines)
        HM_ADVISE(line, profile, "This is cheap here, on %u CPU%s, and may be dear on more.%s", cpus,
                  hm_plural(cpus),
                  has_plain_stores(line) ? " Part of a plain store's cost lands on later code." : "");
}

static void explain_doubt(HmLine *line, const HmProfile *profile)
{
    if (line->doubt)
        HM_ADVISE(line, profile, "%s", line->doubt);
    else if (!line->watch.windows)
        HM_ADVISE(line, profile,
                  "Samples show several threads on this line and a write, but no watchpoint has checked it.");
    else if (!line->moved)
        HM_ADVISE(
            line, profile,
            "Samples show several threads on this line and a write, but %u watch window%s did not catch them "
            "at it together. A longer recording may settle it.",
            line->watch.windows, hm_plural(line->watch.windows));
    else
        HM_ADVISE(line, profile,
                  "The line was seen moving between CPUs, but the evidence is too thin to call that true or "
                  "false sharing. A longer recording may settle it.");
}

void hm_advise_on_watched_line(HmLine *line, const HmProfile *profile)
{
    if (line->sharing == HM_SHARING_UNCONFIRMED)
        explain_doubt(line, profile);
    else
        qualify_cost(line, profile);
}
