#include "render/allocations.h"

#include <inttypes.h>

#include "term/numbers.h"

/* Without a source line, the address is what addr2line takes. */
static char *spell_place(const HmCodeName *code)
{
    if (!code->function)
        return g_strdup("?");
    g_autofree char *file = g_path_get_basename(code->file ?: code->binary ?: "?");
    return code->file ? g_strdup_printf("%s:%u", file, code->line)
                      : g_strdup_printf("%s+0x%" PRIx64, file, code->address);
}

static char *spell_code(const HmCodeName *code)
{
    g_autofree char *place = code->function ? spell_place(code) : NULL;
    return place ? g_strdup_printf("%s  %s", code->function, place) : g_strdup("?");
}

void hm_print_allocations(HmPage *page, int indent, const HmLine *line, uint32_t line_size, size_t most)
{
    static const HmColumn columns[] = {{"allocation", false, 20},
                                       {"bytes", true, 0},
                                       {"begins", false, 0},
                                       {"allocated at", false, 24},
                                       {"called from", false, 14}};
    HmTable *table = NULL;
    for (size_t i = 0; i < MIN(line->allocations->len, most); i++) {
        const HmAllocation *allocation = &g_array_index(line->allocations, HmAllocation, i);
        if (allocation->kind != HM_BLOCK_HEAP)
            continue;
        table = table ?: hm_table_new(columns, G_N_ELEMENTS(columns));
        g_autofree char *site = spell_place(&allocation->frames[0]),
                        *caller = spell_code(&allocation->frames[1]);
        hm_table_cell(table, HM_PLAIN, "%s", allocation->name);
        hm_table_cell(table, HM_PLAIN, "%s", hm_with_commas(allocation->size).text);
        hm_table_cell(table, HM_PLAIN, "line+%" PRIu64, allocation->address % line_size);
        hm_table_cell(table, HM_PLAIN, "%s", site);
        hm_table_cell(table, HM_PLAIN, "%s", caller);
    }
    if (table) {
        hm_page_blank_line(page);
        hm_page_table(page, indent, table);
    }
}

void hm_print_callers(HmPage *page, int indent, const HmLine *line, size_t most)
{
    static const HmColumn columns[] = {{"code", false, 28}, {"share", true, 0}, {"called from", false, 40}};
    HmTable *table = NULL;
    for (size_t i = 0, rows = 0; i < line->callers->len && rows < most; i++) {
        const HmCaller *caller = &g_array_index(line->callers, HmCaller, i);
        if (!caller->telling && most != SIZE_MAX)
            continue;
        rows++;
        table = table ?: hm_table_new(columns, G_N_ELEMENTS(columns));
        g_autofree char *call = spell_code(&caller->call);
        hm_table_cell(table, HM_PLAIN, "%s", caller->function);
        hm_table_cell(table, HM_PLAIN, "%s", hm_sampled_percent(caller->share).text);
        hm_table_cell(table, HM_PLAIN, "%s", call);
    }
    if (table) {
        hm_page_blank_line(page);
        hm_page_table(page, indent, table);
    }
}
