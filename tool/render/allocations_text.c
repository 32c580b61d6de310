#include "render/allocations.h"

#include <inttypes.h>

#include "contention/allocations.h"
#include "render/numbers.h"

/* Without a source line, the address is what addr2line takes. */
static char *spell_place(const HmCodeName *code)
{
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

// clang-format off
static json_object *describe_code(const HmCodeName *code)
{
    return HM_JSON_OBJECT(
        {"function", hm_json_text(code->function)},
        {"binary", hm_json_text(code->binary)},
        {"code_address", hm_json_address(code->address)},
        {"file", hm_json_text(code->file)},
        {"line", code->file ? hm_json_count(code->line) : NULL},
    );
}

static json_object *describe_allocation(const HmAllocation *allocation, uint32_t line_size)
{
    json_object *callers = json_object_new_array();
    for (uint32_t i = 1; i < allocation->depth; i++)
        json_object_array_add(callers, describe_code(&allocation->frames[i]));
    return HM_JSON_OBJECT(
        {"name", hm_json_text(allocation->name)},
        {"kind", hm_json_text(hm_block_kind_name(allocation->kind))},
        {"address", hm_json_address(allocation->address)},
        {"size", hm_json_count(allocation->size)},
        {"line_offset", hm_json_count(allocation->address % line_size)},
        {"site", allocation->depth ? describe_code(&allocation->frames[0]) : NULL},
        {"wrapper", hm_json_text(allocation->wrapper)},
        {"callers", callers},
        {"tid", allocation->thread_name ? hm_json_count(allocation->tid) : NULL},
        {"thread", hm_json_text(allocation->thread_name)},
    );
}

static json_object *describe_caller(const void *element)
{
    const HmCaller *caller = element;
    return HM_JSON_OBJECT(
        {"function", hm_json_text(caller->function)},
        {"caller", describe_code(&caller->call)},
        {"samples", hm_json_count(caller->samples)},
        {"share", hm_json_fraction(caller->share)},
    );
}
// clang-format on

json_object *hm_allocations_to_json(const HmLine *line, uint32_t line_size)
{
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < line->allocations->len; i++)
        json_object_array_add(
            list, describe_allocation(&g_array_index(line->allocations, HmAllocation, i), line_size));
    return list;
}

json_object *hm_callers_to_json(const HmLine *line, const HmSource *source)
{
    return source->knows_time ? hm_json_list(line->callers, describe_caller) : NULL;
}
