#include "contention/totals.h"

#include "base/order.h"

typedef struct {
    HmFieldTotal total;
    const HmLine *last_line;
} FieldSum;

static int compare_fields(const void *left, const void *right)
{
    const HmFieldTotal *a = left, *b = right;
    return HM_DESCENDING(a->share, b->share) ?: g_strcmp0(a->type, b->type) ?: g_strcmp0(a->field, b->field);
}

static int compare_types(const void *left, const void *right)
{
    const HmTypeTotal *a = left, *b = right;
    return HM_DESCENDING(a->share, b->share) ?: g_strcmp0(a->type, b->type);
}

static void add_line(HmMap *fields, const HmLine *line)
{
    for (size_t i = 0; i < line->uses->len; i++) {
        const HmUse *use = hm_line_use(line, i);
        if (use->name.by != HM_NAMED_BY_TABLE)
            continue;
        FieldSum *sum = hm_map_get(fields, (HmKey){(uintptr_t)use->name.type, (uintptr_t)use->name.field});
        sum->total.type = use->name.type;
        sum->total.field = use->name.field;
        if (line->sharing == HM_SHARING_UNCONFIRMED)
            continue;
        sum->total.contended_share += use->share;
        sum->total.lines += sum->last_line != line;
        sum->last_line = line;
    }
}

void hm_total_fields(HmProfile *profile, const HmUsage *usage)
{
    g_autoptr(HmMap) fields = hm_map_new(sizeof(FieldSum), NULL);
    for (size_t i = 0; i < profile->lines->len; i++)
        add_line(fields, profile->lines->pdata[i]);

    g_autoptr(HmMap) types = hm_map_new(sizeof(HmTypeTotal), NULL);
    for (size_t i = 0; i < hm_map_size(fields); i++) {
        HmFieldTotal field = ((const FieldSum *)hm_map_value(fields, i))->total;
        /* The running sum misses samples that came before a pointer was read; the lines' uses have them. */
        field.share = MAX(hm_usage_field_share(usage, field.type, field.field), field.contended_share);
        g_array_append_val(profile->fields, field);
        HmTypeTotal *type = hm_map_get(types, (HmKey){0, (uintptr_t)field.type});
        *type = (HmTypeTotal){field.type, type->share + field.share,
                              type->contended_share + field.contended_share};
    }
    for (size_t i = 0; i < hm_map_size(types); i++)
        g_array_append_vals(profile->types, hm_map_value(types, i), 1);
    g_array_sort(profile->fields, compare_fields);
    g_array_sort(profile->types, compare_types);
}
