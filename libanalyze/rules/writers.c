#include "rules/writers.h"

#include "base/order.h"
#include "layout/spelling.h"

enum {
    DEEPEST = 16
};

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

/* The touch's offset counts from the start of `type`. Its share goes to the field in which it begins. */
static void credit(GHashTable *writers, const HmLayout *tables, const HmType *type, HmTouch touch, int depth)
{
    for (guint i = 0; type && depth < DEEPEST && i < type->fields->len; i++) {
        const HmField *field = &g_array_index(type->fields, HmField, i);
        if (touch.offset + touch.size <= field->offset ||
            (field->kind != HM_FIELD_FLEX && touch.offset >= field->offset + field->size))
            continue;
        HmTouch inner = touch;
        uint64_t skipped = field->offset - MIN(touch.offset, field->offset);
        inner.offset = touch.offset + skipped - field->offset;
        inner.size -= skipped;
        inner.share = skipped ? 0 : touch.share;

        HmFieldUse *use = use_of(writers, type->name, field->name);
        use->share += inner.share;
        if (touch.is_write && !g_ptr_array_find(use->writers, touch.user, NULL))
            g_ptr_array_add(use->writers, (void *)touch.user);
        if (field->rank && field->element_size)
            inner.offset %= field->element_size;
        credit(writers, tables, hm_layout_field_type(tables, field), inner, depth + 1);
    }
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
    for (size_t i = 0; i < hm_map_size(observed->touches); i++) {
        HmTouch touch = *(const HmTouch *)hm_map_value(observed->touches, i);
        g_auto(HmShape) shape =
            hm_shape_parse(touch.sighting->object.type, touch.sighting->object.element_size);
        touch.offset %= MAX(shape.size, 1);
        credit(writers, observed->tables, hm_layout_find_type(observed->tables, shape.type), touch, 0);
    }
    for (guint i = 0; i < observed->profile->fields->len; i++) {
        const HmFieldTotal *total = &g_array_index(observed->profile->fields, HmFieldTotal, i);
        if (total->type && total->field)
            use_of(writers, total->type, total->field)->share = total->share;
    }
    g_hash_table_foreach(writers, sort_writers, NULL);
    return writers;
}
