#include "profile/allocations.h"
#include "render/allocations.h"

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
