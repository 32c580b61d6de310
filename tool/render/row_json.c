#include "render/row_json.h"

#include "profile/rows.h"
#include "render/memory_json.h"

static json_object *describe_group(const HmRow *row, uint32_t grouping)
{
    const HmUse *use = row->use;
    bool by_code = grouping & HM_BY_CODE && use->function;
    // clang-format off
    return HM_JSON_OBJECT(
        {"offset", hm_json_count(use->span.offset)},
        {"field", hm_json_text(use->name.path)},
        {"pid", grouping & (HM_BY_PROCESS | HM_BY_THREAD) ? hm_json_count(use->pid) : NULL},
        {"tid", grouping & HM_BY_THREAD ? hm_json_count(use->tid) : NULL},
        {"binary", grouping & (HM_BY_OBJECT | HM_BY_CODE) ? hm_json_text(use->binary) : NULL},
        {"function", by_code ? hm_json_text(use->function) : NULL},
        {"code_address", by_code ? hm_json_address(use->code_address) : NULL},
        {"threads", hm_json_count(row->threads)},
        {"share", hm_json_fraction(row->share)},
        {"memory", hm_memory_to_json(use->memory ? &row->memory : NULL)},
    );
    // clang-format on
}

json_object *hm_groups_to_json(const HmLine *line, uint32_t grouping)
{
    if (!line->memory && !grouping)
        return NULL;
    size_t left_out;
    g_autoptr(GArray) rows = hm_rows_of(line, grouping | HM_BY_OFFSET, SIZE_MAX, &left_out);
    json_object *groups = json_object_new_array();
    for (size_t i = 0; i < rows->len; i++)
        json_object_array_add(groups, describe_group(&g_array_index(rows, HmRow, i), grouping));
    return groups;
}

static json_object *describe_index(const void *index)
{
    return hm_json_count(*(const uint32_t *)index);
}

static json_object *describe_row(const HmRow *row, const HmSource *source)
{
    // clang-format off
    return HM_JSON_OBJECT(
        {"accesses", hm_json_list(row->uses, describe_index)},
        {"threads", hm_json_count(row->threads)},
        {"reading", json_object_new_boolean((row->flags & HM_READ) != 0)},
        {"writing", json_object_new_boolean((row->flags & HM_WRITE) != 0)},
        {"atomic", json_object_new_boolean((row->flags & HM_ATOMIC) != 0)},
        {"reads", hm_json_count(row->reads)},
        {"writes", hm_json_count(row->writes)},
        {"share", hm_json_fraction(row->share)},
        {"hitm", source->knows_hitm ? hm_json_count(row->hitm) : NULL},
        {"transfers", source->knows_transfers ? hm_json_count(row->transfers) : NULL},
    );
    // clang-format on
}

json_object *hm_rows_to_json(const HmLine *line, const HmSource *source)
{
    g_autoptr(GArray) rows = hm_rows_of_crowd(line);
    json_object *list = rows ? json_object_new_array() : NULL;
    for (size_t i = 0; rows && i < rows->len; i++) {
        const HmRow *row = &g_array_index(rows, HmRow, i);
        /* A row of one use would only repeat it. */
        if (row->uses->len > 1)
            json_object_array_add(list, describe_row(row, source));
    }
    return list;
}
