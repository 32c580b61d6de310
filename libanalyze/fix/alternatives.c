#include "fix/alternatives.h"

#include "base/order.h"
#include "fix/draft.h"
#include "fix/plan.h"

#define SHARE_OF_A_HOT_ELEMENT 0.3

enum {
    MOST_FIELDS = 3,
    MOST_PARTS_OF_A_LINE = 4, /* smaller strides than this part of a line are not worth a replay */
};

typedef struct {
    const HmHotObject *object;
    const HmHotField *dearest;
    uint32_t line_size;
    GPtrArray *fixes;
} Listing;

const HmHotField *hm_dearest_field(const HmHotObject *object)
{
    const HmHotField *dearest = hm_hot_field(object->fields, 0);
    for (size_t i = 1; i < object->fields->len; i++)
        if (hm_hot_field(object->fields, i)->share > dearest->share)
            dearest = hm_hot_field(object->fields, i);
    return dearest;
}

static HmFix *add_fix(const Listing *listing, HmFixKind kind, const HmHotField *field)
{
    HmFix *fix = hm_draft_fix(kind, field);
    HmFixMember member = hm_hot_member(field, field->line);
    g_array_append_val(fix->members, member);
    g_ptr_array_add(listing->fixes, fix);
    return fix;
}

/* A replay sees every field, so it needs no guard against those that the profile lacks. */
static void drop_rest(HmFix *fix)
{
    while (fix->members->len && hm_fix_member(fix, fix->members->len - 1)->is_rest) {
        g_array_set_size(fix->members, fix->members->len - 1);
        fix->groups--;
    }
}

static void add_advised(const Listing *listing)
{
    HmFix *next = hm_plan_fix(listing->dearest->line, listing->line_size);
    while (next) {
        HmFix *step = next;
        next = g_steal_pointer(&step->also);
        drop_rest(step);
        if (hm_fix_moves_data(step))
            g_ptr_array_add(listing->fixes, step);
        else
            hm_fix_free(step);
    }
}

static HmFix *add_padding(const Listing *listing, const HmHotArray *array)
{
    g_ptr_array_add(listing->fixes, hm_plan_padding(array, listing->line_size));
    return listing->fixes->pdata[listing->fixes->len - 1];
}

static void add_for_array(const Listing *listing, const HmHotArray *array)
{
    for (uint64_t stride = listing->line_size / MOST_PARTS_OF_A_LINE; stride < listing->line_size;
         stride *= 2)
        if (stride > array->stride)
            add_padding(listing, array)->new_size = stride;
    add_padding(listing, array);

    uint64_t index = hm_array_index(array, listing->dearest);
    double own = 0, all = 0;
    for (size_t i = 0; i < listing->object->fields->len; i++) {
        const HmHotField *field = hm_hot_field(listing->object->fields, i);
        own += hm_array_holds(array, field) && hm_array_index(array, field) == index ? field->share : 0;
        all += field->share;
    }
    if (own >= SHARE_OF_A_HOT_ELEMENT * all) {
        HmFix *fix = add_padding(listing, array);
        fix->kind = HM_FIX_ISOLATE_ELEMENT;
        fix->index = index;
    }
}

/* A field of the type, over all elements. */
typedef struct {
    const HmHotField *example;
    double share;
    bool is_written;
} TypeField;

static int compare_fields(const void *left, const void *right)
{
    const TypeField *a = left, *b = right;
    return HM_DESCENDING(a->is_written, b->is_written) ?: HM_DESCENDING(a->share, b->share);
}

/* Those of the dearest field's type, the written first. */
static GArray *list_type_fields(const Listing *listing)
{
    g_autoptr(HmMap) fields = hm_map_new(sizeof(TypeField), NULL);
    for (size_t i = 0; i < listing->object->fields->len; i++) {
        const HmHotField *hot = hm_hot_field(listing->object->fields, i);
        const HmName *name = &hot->use->name;
        if (!name->field || name->type != listing->dearest->use->name.type)
            continue;
        TypeField *field = hm_map_get(fields, (HmKey){0, (uintptr_t)name->field});
        *field = (TypeField){field->example ?: hot, field->share + hot->share,
                             field->is_written || hm_hot_is_written(hot)};
    }
    GArray *list = g_array_new(FALSE, FALSE, sizeof(TypeField));
    g_array_sort(g_array_append_vals(list, hm_map_value(fields, 0), hm_map_size(fields)), compare_fields);
    return list;
}

static void add_for_fields(const Listing *listing)
{
    g_autoptr(GArray) fields = list_type_fields(listing);
    for (size_t i = 0; i < MIN(fields->len, MOST_FIELDS); i++) {
        const TypeField *field = &g_array_index(fields, TypeField, i);
        if (field->is_written && field->example->use->name.array)
            add_fix(listing, HM_FIX_SPLIT_FIELD, field->example);
        if (fields->len > 1)
            add_fix(listing, HM_FIX_SEPARATE_FIELDS, field->example)->groups = 1;
        if (fields->len > 1 && field->is_written)
            add_fix(listing, HM_FIX_REORDER_FIELDS, field->example);
    }
}

GPtrArray *hm_list_fixes(const HmHotObject *object, uint32_t line_size)
{
    const Listing listing = {object, hm_dearest_field(object), line_size,
                             g_ptr_array_new_with_free_func((GDestroyNotify)hm_fix_free)};
    add_advised(&listing);
    if (listing.dearest->line->line->objects->len > 1) {
        HmFix *fix = add_fix(&listing, HM_FIX_ISOLATE_OBJECTS, listing.dearest);
        g_array_index(fix->members, HmFixMember, 0) =
            (HmFixMember){.name = object->name, .size = object->size, .is_written = true};
        fix->groups = 1;
    }
    const HmHotArray *array = hm_array_around(listing.dearest) ?: hm_guess_array(listing.dearest);
    if (array)
        add_for_array(&listing, array);
    if (array && object->misalignment)
        add_fix(&listing, HM_FIX_ALIGN_ALLOCATION, listing.dearest);
    add_for_fields(&listing);
    return listing.fixes;
}
