#include "base/text.h"
#include "render/coherence.h"
#include "term/numbers.h"

enum {
    MOST_ROWS = 6
};

#define COMMAS(count) hm_with_commas(count).text

char *hm_describe_machine(const HmProfile *profile)
{
    uint32_t cores = profile->model->machine.cores ?: profile->totals.cpus,
             sockets = profile->model->machine.sockets;
    return g_strdup_printf("%u core%s on %u socket%s, %u-byte lines", cores, hm_plural(cores), sockets,
                           hm_plural(sockets), profile->line_size);
}

static void add_count(GString *text, const char *what, uint64_t count, uint64_t remote,
                      const HmProfile *profile)
{
    g_string_append_printf(text, "%s %s%s", COMMAS(count), what, hm_plural(count));
    if (profile->model->machine.sockets > 1)
        g_string_append_printf(text, " (%s remote)", COMMAS(remote));
}

static void print_counts(HmPage *page, int indent, const HmCoherence *counts, const HmProfile *profile)
{
    g_autoptr(GString) text = g_string_new(NULL);
    uint64_t clean = hm_coherence_misses(counts, HM_MISS_CLEAN);
    add_count(text, "transfer", hm_coherence_transfers(counts), hm_coherence_transfers_by(counts, true),
              profile);
    g_string_append_printf(text, ": %s false, %s true. ", COMMAS(hm_coherence_transfers_false(counts)),
                           COMMAS(counts->transfers_true));
    if (counts->transfers_queued)
        g_string_append_printf(
            text, "Of the false ones, %s wait behind another field's, and would go to a line of their own. ",
            COMMAS(counts->transfers_queued));
    if (counts == &profile->model->counts && profile->model->busiest)
        g_string_append_printf(text, "The busiest line has %s. ", COMMAS(profile->model->busiest));
    add_count(text, "HITM", hm_coherence_misses(counts, HM_MISS_MODIFIED),
              counts->misses[HM_MISS_MODIFIED][true], profile);
    g_string_append(text, ", ");
    add_count(text, "invalidation", hm_coherence_invalidations(counts), counts->invalidations[true], profile);
    if (clean)
        add_count(g_string_append(text, ", "), "clean fill", clean, counts->misses[HM_MISS_CLEAN][true],
                  profile);
    hm_page_paragraph(page, indent, HM_PLAIN, "%s. An estimated %s stall cycles.", text->str,
                      COMMAS(hm_coherence_stall_cycles(counts)));
}

void hm_print_line_coherence(HmPage *page, int indent, const HmLine *line, const HmProfile *profile)
{
    hm_page_blank_line(page);
    print_counts(page, indent, line->coherence, profile);
}

static void print_table(HmPage *page, int indent, const char *title, HmTable *table, size_t rest)
{
    hm_page_heading(page, title);
    hm_page_table(page, indent, table);
    hm_page_mention_rest(page, indent, rest, "row");
}

static void print_scans(HmPage *page, int indent, const GArray *list, size_t most)
{
    static const HmColumn columns[] = {
        {"array", false, 20}, {"scans", true, 0}, {"elements in each", true, 0}, {"lines in each", true, 0}};
    HmTable *table = hm_table_new(columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < MIN(list->len, most); i++) {
        const HmArrayScans *scans = &g_array_index(list, HmArrayScans, i);
        hm_table_cell(table, HM_PLAIN, "%s", scans->array);
        hm_table_cell(table, HM_PLAIN, "%s", COMMAS(scans->scans));
        hm_table_cell(table, HM_PLAIN, "%.1f", (double)scans->elements / scans->scans);
        hm_table_cell(table, HM_PLAIN, "%.1f", (double)scans->lines / scans->scans);
    }
    print_table(page, indent, "Scans, which padding makes longer", table, list->len - MIN(list->len, most));
}

static void print_silent_stores(HmPage *page, int indent, const GArray *list, size_t most)
{
    static const HmColumn columns[] = {{"field", false, 20},
                                       {"stores", true, 0},
                                       {"unchanged", true, 0},
                                       {"their transfers", true, 0},
                                       {"code", false, 20}};
    HmTable *table = hm_table_new(columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < MIN(list->len, most); i++) {
        const HmSilentStores *stores = &g_array_index(list, HmSilentStores, i);
        hm_table_cell(table, HM_PLAIN, "%s", stores->field);
        hm_table_cell(table, HM_PLAIN, "%s", COMMAS(stores->stores));
        hm_table_cell(table, HM_PLAIN, "%s", COMMAS(stores->silent_stores));
        hm_table_cell(table, HM_PLAIN, "%s", COMMAS(stores->transfers));
        g_autofree char *file = stores->file ? g_path_get_basename(stores->file) : NULL;
        if (file)
            hm_table_cell(table, HM_PLAIN, "%s  %s:%u", stores->function, file, stores->source_line);
        else
            hm_table_cell(table, HM_PLAIN, "%s", stores->function ?: "?");
    }
    print_table(page, indent, "Stores that change nothing", table, list->len - MIN(list->len, most));
}

void hm_print_model_tables(HmPage *page, int indent, const HmModelFigures *figures, bool everything)
{
    if (figures->scans->len)
        print_scans(page, indent, figures->scans, everything ? SIZE_MAX : MOST_ROWS);
    if (figures->silent->len)
        print_silent_stores(page, indent, figures->silent, everything ? SIZE_MAX : MOST_ROWS);
}

void hm_print_model_totals(HmPage *page, int indent, const HmProfile *profile)
{
    const HmCoherence *counts = &profile->model->counts;
    hm_page_paragraph(
        page, indent, HM_PLAIN,
        "%s load%s and %s store%s by %u thread%s; %s of the stores to contended lines changed nothing.",
        COMMAS(counts->loads), hm_plural(counts->loads), COMMAS(counts->stores), hm_plural(counts->stores),
        profile->totals.threads, hm_plural(profile->totals.threads), COMMAS(counts->silent_stores));
    print_counts(page, indent, counts, profile);
    hm_page_paragraph(page, indent, HM_PLAIN,
                      "The counts are exact for the model's order of accesses, and none was measured. Cycles "
                      "come from a latency table.");
}
