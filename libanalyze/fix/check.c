#include "fix/check.h"

#include "fix/arrays.h"
#include "fix/groups.h"

/* Strangers that are on one line now have shown that they do each other no harm. */
static bool must_be_apart(const HmHotField *a, const HmHotField *b)
{
    HmAffinity affinity = hm_affinity(a, b);
    return affinity == HM_AFFINITY_CONFLICT || (affinity == HM_AFFINITY_STRANGERS && a->line != b->line);
}

static HmExtent extent_of(const HmHotField *field)
{
    return (HmExtent){field->offset, field->span.size};
}

/*
 * Marks the fields that meet one that they must not, when the object begins at some multiple of `alignment`.
 * Returns whether there are any.
 */
static bool mark_meetings(const HmHotObject *object, uint64_t alignment, uint32_t line_size, bool *marks)
{
    const GPtrArray *fields = object->fields;
    const HmElementRun run = {alignment, 0, MAX(object->size, 1), 1};
    bool any = false;
    for (size_t i = 0; i < fields->len; i++) {
        const HmHotField *a = hm_hot_field(fields, i);
        for (size_t j = i + 1; j < fields->len; j++) {
            const HmHotField *b = hm_hot_field(fields, j);
            if (b->offset >= a->offset + a->span.size + line_size)
                break;
            /* Fields that overlap are the same bytes at different times, as after an address is reused. */
            if (b->offset >= a->offset + a->span.size && !(marks[i] && marks[j]) && must_be_apart(a, b) &&
                hm_find_meeting(&run, extent_of(a), extent_of(b), line_size, &(HmWitness){0}))
                any = marks[i] = marks[j] = true;
        }
    }
    return any;
}

/* The profile shows only some elements, but what two of them do to each other any two would. */
static bool elements_would_meet(const HmHotLine *line, const HmHotObject *object, uint32_t line_size)
{
    for (size_t i = 0; i < line->bonds->len; i++) {
        const HmBond *bond = hm_hot_bond(line, i);
        const HmHotArray *array = bond->a->object == object && hm_bond_is_conflict(bond)
                                      ? hm_array_between(bond->a, bond->b)
                                      : NULL;
        if (!array || array->is_divided)
            continue;
        HmElementRun run = {line_size, array->start & (line_size - 1), array->stride,
                            array->count ?: HM_ANY_COUNT};
        if (hm_find_meeting_across(&run, array->hot, array->hot, line_size, &(HmWitness){0}))
            return true;
    }
    return false;
}

bool hm_alignment_cures(HmHotObject *object, uint32_t line_size)
{
    if (object->alignment_checked || !object->size || !object->misalignment)
        return object->alignment_cures;
    object->alignment_checked = true;
    const HmHotLine *line = NULL;
    for (size_t i = 0; i < object->fields->len; i++) {
        const HmHotLine *next = hm_hot_field(object->fields, i)->line;
        if (next != line && elements_would_meet(line = next, object, line_size))
            return false;
    }
    g_autofree bool *marks = g_new0(bool, object->fields->len);
    return object->alignment_cures = !mark_meetings(object, line_size, line_size, marks);
}

const GPtrArray *hm_fields_at_risk(HmHotObject *object, uint32_t line_size)
{
    enum {
        LEAST_SHIFT = 4
    };
    if (object->at_risk)
        return object->at_risk;
    g_autofree bool *marks = g_new0(bool, object->fields->len);
    mark_meetings(object, LEAST_SHIFT, line_size, marks);
    object->at_risk = g_ptr_array_new();
    for (size_t i = 0; i < object->fields->len; i++)
        if (marks[i])
            g_ptr_array_add(object->at_risk, object->fields->pdata[i]);
    return object->at_risk;
}
