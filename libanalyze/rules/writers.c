#include "rules/writers.h"

#include "base/order.h"
#include "rules/touched.h"

static void free_use(void *use)
{
    g_ptr_array_unref(((HmFieldUse *)use)->writers);
    g_free(use);
}

static char *key_of(const char *type, const char *field)
{
    return g_strconcat(type, "\n", field, NULL);
}

const HmFieldUse *hm_writers_find(GHashTable *writers, const char *type, const char *field)
{
    g_autofree char *key = key_of(type, field);
    return g_hash_table_lookup(writers, key);
}

static HmFieldUse *use_of(GHashTable *writers, const char *type, const char *field)
{
    HmFieldUse *use = (HmFieldUse *)hm_writers_find(writers, type, field);
    if (!use) {
        use = g_memdup2(&(HmFieldUse){g_ptr_array_new(), 0}, sizeof *use);
        g_hash_table_insert(writers, key_of(type, field), use);
    }
    return use;
}

static void credit(const HmType *type, const HmField *field, const HmTouch *touch, void *writers)
{
    HmFieldUse *use = use_of(writers, type->name, field->name);
    use->share += touch->share;
    if (touch->is_write && !g_ptr_array_find(use->writers, touch->user, NULL))
        g_ptr_array_add(use->writers, (void *)touch->user);
}

static int compare_users(const void *a, const void *b)
{
    return HM_ASCENDING((*(const HmUser *const *)a)->tid, (*(const HmUser *const *)b)->tid);
}

static void sort_writers(G_GNUC_UNUSED void *key, void *use, G_GNUC_UNUSED void *context)
{
    g_ptr_array_sort(((HmFieldUse *)use)->writers, compare_users);
}

GHashTable *hm_writers_collect(const HmObserved *observed)
{
    GHashTable *writers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_use);
    for (size_t i = 0; i < hm_map_size(observed->touches); i++)
        hm_visit_touched_fields(observed->tables, hm_map_value(observed->touches, i), credit, writers);
    for (guint i = 0; i < observed->profile->fields->len; i++) {
        const HmFieldTotal *total = &g_array_index(observed->profile->fields, HmFieldTotal, i);
        if (total->type && total->field)
            use_of(writers, total->type, total->field)->share = total->share;
    }
    g_hash_table_foreach(writers, sort_writers, NULL);
    return writers;
}
