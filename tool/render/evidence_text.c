#include "render/evidence_text.h"

#include <math.h>

#include "base/text.h"
#include "render/coherence.h"
#include "render/memory_text.h"
#include "term/numbers.h"

static void print_overhead(HmPage *page, int indent, const HmOverhead *overhead)
{
    if (!overhead->known)
        return;
    hm_page_paragraph(page, indent, HM_PLAIN,
                      "Recording cost an estimated %s of CPU time (%s in the program, %s in hitmap)%s.",
                      hm_percent(overhead->total).text, hm_percent(overhead->in_threads).text,
                      hm_percent(overhead->in_recorder).text,
                      overhead->without_heap ? ", apart from --heap" : "");
    if (overhead->total > overhead->budget)
        hm_page_paragraph(page, indent, HM_PLAIN,
                          "That is over the budget of %s. The first seconds cost the most, and each context "
                          "switch costs something whatever the budget.",
                          hm_percent(overhead->budget).text);
}

static void print_clock_evidence(HmPage *page, int indent, const HmProfile *profile)
{
    const HmTotals *totals = &profile->totals;

    hm_page_paragraph(page, indent, HM_PLAIN,
                      "%s clock sample%s of %u thread%s on %u CPU%s; %s unresolved, %s lost.",
                      hm_with_commas(totals->samples).text, hm_plural(totals->samples), totals->threads,
                      hm_plural(totals->threads), totals->cpus, hm_plural(totals->cpus),
                      hm_with_commas(totals->unresolved).text, hm_with_commas(totals->lost).text);
    hm_page_paragraph(
        page, indent, HM_PLAIN, "%s watchpoint trap%s in %s window%s; %u other hot line%s found uncontended.",
        hm_with_commas(totals->traps).text, hm_plural(totals->traps), hm_with_commas(totals->windows).text,
        hm_plural(totals->windows), totals->cleared_lines, hm_plural(totals->cleared_lines));
    if (totals->lines_in_turns)
        hm_page_paragraph(page, indent, HM_PLAIN,
                          "Of those, %u had a writer and several threads, but never on two CPUs at once.",
                          totals->lines_in_turns);
    if (!isnan(profile->coverage.sampled))
        hm_page_paragraph(
            page, indent, HM_PLAIN,
            "Decoded samples stand for %.0f%% of the user CPU time, and %.0f%% of the suspects' cost "
            "is settled.",
            100 * profile->coverage.sampled, 100 * profile->coverage.settled);
    print_overhead(page, indent, &profile->overhead);
    if (profile->lines->len)
        hm_page_paragraph(
            page, indent, HM_PLAIN,
            "A share is the time spent on a line's accesses while it is in conflict. A fix may gain "
            "more than that, or less.");
}

static void print_hardware_evidence(HmPage *page, int indent, const HmProfile *profile)
{
    const HmTotals *totals = &profile->totals;
    g_autofree char *cpus =
        totals->cpus ? g_strdup_printf(" on %u CPU%s", totals->cpus, hm_plural(totals->cpus)) : NULL;
    hm_page_paragraph(page, indent, HM_PLAIN,
                      "%s hardware sample%s of %u thread%s%s; %s without an address, %s lost.",
                      hm_with_commas(totals->samples).text, hm_plural(totals->samples), totals->threads,
                      hm_plural(totals->threads), cpus ?: "", hm_with_commas(totals->unresolved).text,
                      hm_with_commas(totals->lost).text);
    hm_print_memory_totals(page, indent, profile->memory);
    if (profile->lines->len)
        hm_page_paragraph(page, indent, HM_PLAIN,
                          "These count samples, and loads and stores may be sampled at different rates.");
}

void hm_print_evidence(HmPage *page, int indent, const HmProfile *profile)
{
    hm_page_heading(page, "Evidence");
    if (profile->traits->knows_time)
        print_clock_evidence(page, indent, profile);
    if (profile->memory)
        print_hardware_evidence(page, indent, profile);
    if (profile->model)
        hm_print_model_totals(page, indent, profile);
    for (size_t i = 0; i < profile->notes->len; i++)
        if (profile->notes->pdata[i] != profile->coverage.note) /* which is in the heading */
            hm_page_paragraph(page, indent, HM_YELLOW, "%s", (const char *)profile->notes->pdata[i]);
}
