#include "fix/separate.h"

#include "fix/check.h"
#include "fix/draft.h"
#include "fix/groups.h"

enum {
    /* Past this many, an object's fields on other lines are left to the fixes of those lines. */
    MOST_FIELDS_AT_RISK = 32
};

/* The fields of a struct, or those of every element of `array`, which all change with their type. */
typedef struct {
    const HmHotField *a, *b;
    const HmHotArray *array;
    GArray *fields; /* HmGrouped */
} Struct;

/* An array inside the struct moves as one field, unless the conflict is within it. */
static bool moves_with_its_array(const Struct *changed, const HmHotField *field)
{
    const char *array = field->use->name.array;
    return array && !(changed->array && array == changed->array->name) &&
           !(array == changed->a->use->name.array && array == changed->b->use->name.array);
}

static void add_field(const Struct *changed, const HmHotField *field)
{
    const HmHotArray *array = changed->array;
    if (field->object != changed->a->object || (array && !hm_array_holds(array, field)) ||
        hm_find_grouped(changed->fields, field))
        return;
    int64_t start = moves_with_its_array(changed, field)
                        ? hm_hot_offset_of(field, field->use->name.array_address)
                        : field->offset;
    HmGrouped grouped = {.field = field,
                         .unit = array ? (start - array->start) % array->stride : (uint64_t)start,
                         .scope = array ? hm_array_index(array, field) : 0};
    g_array_append_val(changed->fields, grouped);
}

static void add_fields(const Struct *changed, const GPtrArray *fields)
{
    for (size_t i = 0; i < fields->len; i++)
        add_field(changed, hm_hot_field(fields, i));
}

static bool is_leaf_in_one_group(const GArray *fields, const HmGrouped *part)
{
    for (size_t i = 0; i < fields->len; i++)
        if (hm_is_same_leaf(hm_grouped_at(fields, i)->field, part->field) &&
            hm_grouped_at(fields, i)->group != part->group)
            return false;
    return part->field->use->name.element != NULL;
}

static HmFixMember member_for(const Struct *changed, const HmGrouped *grouped, const HmHotLine *line)
{
    const HmHotField *field = grouped->field;
    const HmName *name = &field->use->name;
    HmFixMember member = hm_hot_member(field, line);
    member.group = grouped->group;
    if (moves_with_its_array(changed, field) && name->length)
        hm_widen_member(&member, field, name->array, hm_hot_offset_of(field, name->array_address),
                        name->length * name->stride);
    else if (is_leaf_in_one_group(changed->fields, grouped) && !name->last_path)
        hm_widen_member(&member, field, name->path, hm_hot_offset_of(field, name->leaf_address),
                        name->leaf_size);
    return member;
}

static bool is_first_of_unit(const GArray *fields, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (hm_grouped_at(fields, i)->unit == hm_grouped_at(fields, index)->unit &&
            hm_grouped_at(fields, i)->scope != hm_grouped_at(fields, index)->scope)
            return false;
    return true;
}

/* The least that it can be: the fields in no group fill the groups' lines first. */
static uint64_t size_when_separated(const HmFix *fix)
{
    if (!fix->alignment)
        return fix->size + (fix->groups - !fix->is_array) * fix->line_size;
    uint64_t end = 0;
    for (size_t i = 0; i < fix->members->len; i++) {
        if (i && hm_fix_member(fix, i)->group != hm_fix_member(fix, i - 1)->group)
            end = hm_round_up(end, fix->line_size);
        end += hm_fix_member(fix, i)->size;
    }
    return hm_round_up(MAX(end, fix->size), fix->line_size);
}

/* Where the field's line begins in its object. */
static int64_t line_start(const HmHotField *field)
{
    return field->offset - field->span.offset;
}

/* The first line at or after `offset` that has a placed field, or else `end`. */
static int64_t next_placed_line(const Struct *changed, int64_t offset, int64_t end)
{
    for (size_t i = 0; i < changed->fields->len; i++) {
        int64_t start = line_start(hm_grouped_at(changed->fields, i)->field);
        if (start + changed->a->line->size > offset)
            end = MIN(end, MAX(start, offset));
    }
    return end;
}

/*
 * A busy field that one thread has to itself is on no contended line, so the profile does not know it. It
 * must not slide into the space after a group. So each stretch of the struct's other lines is a group too.
 * Where the extent is unknown, the next line on each side stands for the rest.
 */
static void add_rest(const Struct *changed, HmFix *fix)
{
    const HmHotField *a = changed->a;
    int64_t line = a->line->size, start = line_start(a) - line, end = line_start(a) + 2 * line;
    if (fix->size) {
        start = changed->array ? a->offset - (int64_t)hm_offset_in_element(changed->array, a) : 0;
        end = start + fix->size;
    }
    /* All the fields of a small element have been seen, in one element or another. */
    for (int64_t next; start < end && !(changed->array && fix->size <= fix->line_size);
         start = next + line - ((next - line_start(a)) & (line - 1))) {
        next = next_placed_line(changed, start, end);
        HmFixMember rest = {.name = fix->object,
                            .line_offset = start - line_start(a),
                            .size = next - start,
                            .group = fix->groups,
                            .is_rest = true};
        if (next > start) {
            g_array_append_val(fix->members, rest);
            fix->groups++;
        }
    }
}

HmFix *hm_separate_fields(const HmHotField *a, const HmHotField *b, const HmHotArray *array, GArray *fields)
{
    const Struct changed = {a, b, array, fields};
    const HmHotLine *line = a->line;
    /* The conflict's own element goes first, so that the members are named after it. */
    for (size_t i = 0; array && i < line->fields->len; i++)
        if (hm_array_index(array, hm_hot_field(line->fields, i)) == hm_array_index(array, a))
            add_field(&changed, hm_hot_field(line->fields, i));
    add_fields(&changed, line->fields);
    add_fields(&changed, b->line->fields);
    const GPtrArray *at_risk = hm_fields_at_risk(a->object, line->size);
    for (size_t i = 0; at_risk->len <= MOST_FIELDS_AT_RISK && i < at_risk->len; i++)
        add_fields(&changed, hm_hot_field(at_risk, i)->line->fields);

    HmFix *fix = hm_draft_fix(HM_FIX_SEPARATE_FIELDS, a);
    if (array)
        hm_draft_for_array(fix, array);
    fix->groups = hm_group_fields(fields);
    for (uint32_t group = 0; group < fix->groups; group++)
        for (size_t i = 0; i < fields->len; i++)
            if (hm_grouped_at(fields, i)->group == group && is_first_of_unit(fields, i))
                hm_draft_add_member(fix, member_for(&changed, hm_grouped_at(fields, i), line));
    add_rest(&changed, fix);
    fix->new_size = fix->size ? size_when_separated(fix) : 0;
    return fix;
}
