/*
 * Each conflict on a line is between two objects, two elements of an array, or two fields, and each of those
 * has its own kind of change. The heaviest conflict picks the first change. The conflicts that it leaves pick
 * further ones, until none is left.
 */
#include "fix/plan.h"

#include "fix/check.h"
#include "fix/groups.h"
#include "fix/search.h"
#include "fix/true_sharing.h"

enum {
    MOST_STEPS = 4,
    /* Past this many, an object's fields on other lines are left to the fixes of those lines. */
    MOST_FIELDS_AT_RISK = 32,
    WORD = 8,
};

typedef struct {
    const HmHotLine *line;
    uint32_t line_size;
    bool *cured; /* for each bond */
} Planner;

HmFix *hm_plan_blank(HmFixKind kind, const HmHotField *field, uint32_t line_size)
{
    const HmHotObject *object = field->object;
    HmLanguage language = field->line->line->language;
    return hm_fix_new((HmFix){.kind = kind,
                              .language = language,
                              .line_size = line_size,
                              .object = object->name,
                              .type = object->type,
                              .storage = object->storage,
                              .size = object->size,
                              .alignment = hm_language_can_align(language) ? line_size : 0,
                              .misalignment = object->misalignment});
}

static void aim_at_array(HmFix *fix, const HmHotArray *array)
{
    fix->object = array->name;
    fix->type = array->type;
    fix->is_array = true;
    fix->is_inferred = array->is_inferred;
    fix->needs_wrapper = !array->has_own_type;
    fix->size = fix->new_size = array->stride;
    fix->misalignment = (fix->misalignment + array->start) & (fix->line_size - 1);
}

static const HmGrouped *grouped_at(const GArray *fields, size_t index)
{
    return &g_array_index(fields, HmGrouped, index);
}

static const HmGrouped *find_grouped(const GArray *fields, const HmHotField *field)
{
    for (size_t i = 0; i < fields->len; i++)
        if (grouped_at(fields, i)->field == field)
            return grouped_at(fields, i);
    return NULL;
}

static void cure_across_groups(const Planner *planner, const GArray *fields)
{
    for (size_t i = 0; i < planner->line->bonds->len; i++) {
        const HmGrouped *a = find_grouped(fields, hm_hot_bond(planner->line, i)->a),
                        *b = find_grouped(fields, hm_hot_bond(planner->line, i)->b);
        planner->cured[i] |= a && b && (a->group != b->group || a->scope != b->scope);
    }
}

/* Widens a member to `size` bytes from `start` in its object. */
static void widen(HmFixMember *member, const HmHotField *field, const char *name, int64_t start,
                  uint64_t size)
{
    member->name = name;
    member->line_offset -= field->offset - start;
    member->size = size;
}

/* Adds a member, unless its group has it. */
static void add_member(HmFix *fix, HmFixMember member)
{
    for (size_t i = 0; i < fix->members->len; i++) {
        HmFixMember *known = &g_array_index(fix->members, HmFixMember, i);
        if (known->group == member.group && known->line_offset == member.line_offset) {
            known->is_written |= member.is_written;
            return;
        }
    }
    g_array_append_val(fix->members, member);
}

static HmFix *plan_objects(const Planner *planner, const HmBond *bond)
{
    g_autoptr(GArray) fields = g_array_new(FALSE, FALSE, sizeof(HmGrouped));
    for (size_t i = 0; i < planner->line->fields->len; i++) {
        const HmHotField *field = hm_hot_field(planner->line->fields, i);
        g_array_append_vals(fields, &(HmGrouped){.field = field, .unit = (uintptr_t)field->object}, 1);
    }
    bool on_heap = bond->a->object->storage == HM_STORAGE_HEAP && bond->a->object->size &&
                   bond->b->object->storage == HM_STORAGE_HEAP && bond->b->object->size;
    HmFix *fix =
        hm_plan_blank(on_heap ? HM_FIX_PAD_ALLOCATION : HM_FIX_ISOLATE_OBJECTS, bond->a, planner->line_size);
    fix->new_size = fix->alignment || !fix->size ? hm_round_up(fix->size, fix->line_size)
                                                 : fix->size + 2 * fix->line_size;
    fix->groups = hm_group_fields(fields);
    for (uint32_t group = 0; group < fix->groups; group++)
        for (size_t i = 0; i < fields->len; i++) {
            const HmHotField *field = grouped_at(fields, i)->field;
            HmFixMember member = hm_hot_member(field, planner->line);
            member.group = group;
            if (field->object->size) {
                widen(&member, field, field->use->name.object, 0, field->object->size);
                member.type = field->object->type;
                member.field = NULL;
            }
            if (grouped_at(fields, i)->group == group)
                add_member(fix, member);
        }
    cure_across_groups(planner, fields);
    return fix;
}

static HmFix *plan_alignment(const Planner *planner, const HmBond *bond)
{
    HmFix *fix = hm_plan_blank(HM_FIX_ALIGN_ALLOCATION, bond->a, planner->line_size);
    const HmHotArray *array = hm_array_between(bond->a, bond->b);
    if (array && !array->is_inferred && !array->is_divided && array->start == 0)
        aim_at_array(fix, array);
    fix->new_size = fix->size;
    for (size_t i = 0; i < planner->line->bonds->len; i++) {
        const HmBond *other = hm_hot_bond(planner->line, i);
        planner->cured[i] |= other->a->object == bond->a->object && other->b->object == bond->a->object;
    }
    return fix;
}

HmFix *hm_plan_padding(const HmHotArray *array, uint32_t line_size)
{
    HmFix *fix = hm_plan_blank(HM_FIX_PAD_ELEMENTS, array->example, line_size);
    aim_at_array(fix, array);
    add_member(fix, hm_hot_member(array->example, array->example->line));
    fix->new_size = hm_round_up(array->stride, line_size);
    if (fix->alignment)
        return fix;
    /* The array may begin anywhere, so the gap between two elements has to be nearly a line by itself. */
    HmExtent whole = {0, array->stride};
    fix->old_alignment = hm_lowest_bit(array->stride | WORD);
    hm_search_fix(&(HmSearch){.hazard = hm_find_meeting_across,
                              .a = whole,
                              .b = whole,
                              .field_step = 1,
                              .size_step = fix->old_alignment,
                              .count = HM_ANY_COUNT},
                  fix);
    fix->alignment = 0;
    return fix;
}

static HmFix *plan_elements(const Planner *planner, const HmHotArray *array)
{
    HmFix *fix = hm_plan_padding(array, planner->line_size);
    if (array->is_divided) {
        fix->kind = HM_FIX_PARTITION_ELEMENTS;
        fix->new_size = fix->size;
    }
    /* Padded and aligned, the array fills its lines, and so leaves its neighbours as well. */
    bool fills_lines = fix->alignment && !array->is_divided;
    for (size_t i = 0; i < planner->line->bonds->len; i++) {
        const HmBond *bond = hm_hot_bond(planner->line, i);
        int inside = hm_array_holds(array, bond->a) + hm_array_holds(array, bond->b);
        planner->cured[i] |= inside == 2 || (inside == 1 && fills_lines);
    }
    return fix;
}

/* The fields of a struct, or those of every element of `array`, which all change with their type. */
typedef struct {
    const HmBond *bond;
    const HmHotArray *array;
    GArray *fields; /* HmGrouped */
} Struct;

/* An array inside the struct moves as one field, unless the conflict is within it. */
static bool moves_with_its_array(const Struct *changed, const HmHotField *field)
{
    const char *array = field->use->name.array;
    return array && !(changed->array && array == changed->array->name) &&
           !(array == changed->bond->a->use->name.array && array == changed->bond->b->use->name.array);
}

static void add_field(const Struct *changed, const HmHotField *field)
{
    const HmHotArray *array = changed->array;
    if (field->object != changed->bond->a->object || (array && !hm_array_holds(array, field)) ||
        find_grouped(changed->fields, field))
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
        if (hm_is_same_leaf(grouped_at(fields, i)->field, part->field) &&
            grouped_at(fields, i)->group != part->group)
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
        widen(&member, field, name->array, hm_hot_offset_of(field, name->array_address),
              name->length * name->stride);
    else if (is_leaf_in_one_group(changed->fields, grouped) && !name->last_path)
        widen(&member, field, name->path, hm_hot_offset_of(field, name->leaf_address), name->leaf_size);
    return member;
}

static bool is_first_of_unit(const GArray *fields, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (grouped_at(fields, i)->unit == grouped_at(fields, index)->unit &&
            grouped_at(fields, i)->scope != grouped_at(fields, index)->scope)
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

static HmFix *plan_fields(const Planner *planner, const HmBond *bond, const HmHotArray *array)
{
    g_autoptr(GArray) fields = g_array_new(FALSE, FALSE, sizeof(HmGrouped));
    const Struct changed = {bond, array, fields};
    /* The conflict's own element goes first, so that the members are named after it. */
    for (size_t i = 0; array && i < planner->line->fields->len; i++) {
        const HmHotField *field = hm_hot_field(planner->line->fields, i);
        if (hm_array_index(array, field) == hm_array_index(array, bond->a))
            add_field(&changed, field);
    }
    add_fields(&changed, planner->line->fields);
    const GPtrArray *at_risk = hm_fields_at_risk(bond->a->object, planner->line_size);
    if (at_risk->len <= MOST_FIELDS_AT_RISK)
        add_fields(&changed, at_risk);

    HmFix *fix = hm_plan_blank(HM_FIX_SEPARATE_FIELDS, bond->a, planner->line_size);
    if (array)
        aim_at_array(fix, array);
    fix->groups = hm_group_fields(fields);
    for (uint32_t group = 0; group < fix->groups; group++)
        for (size_t i = 0; i < fields->len; i++)
            if (grouped_at(fields, i)->group == group && is_first_of_unit(fields, i))
                add_member(fix, member_for(&changed, grouped_at(fields, i), planner->line));
    fix->new_size = fix->size ? size_when_separated(fix) : 0;
    cure_across_groups(planner, fields);
    return fix;
}

/* A conflict on this line between two fields of one of the array's elements, or NULL. */
static const HmBond *conflict_within(const Planner *planner, const HmHotArray *array)
{
    for (size_t i = 0; i < planner->line->bonds->len; i++) {
        const HmBond *bond = hm_hot_bond(planner->line, i);
        if (!planner->cured[i] && hm_bond_is_conflict(bond) && hm_array_holds(array, bond->a) &&
            hm_array_holds(array, bond->b) &&
            hm_array_index(array, bond->a) == hm_array_index(array, bond->b))
            return bond;
    }
    return NULL;
}

static HmFix *plan_step(const Planner *planner, const HmBond *bond)
{
    HmHotObject *object = bond->a->object;
    if (object != bond->b->object)
        return plan_objects(planner, bond);
    if (hm_language_can_align(planner->line->line->language) && object->storage != HM_STORAGE_THREAD &&
        hm_alignment_cures(object, planner->line_size))
        return plan_alignment(planner, bond);
    const HmHotArray *array = hm_array_between(bond->a, bond->b);
    if (array) {
        /* Parting an element's fields parts the elements too, and padding them would leave the fields. */
        const HmBond *inner = conflict_within(planner, array);
        return inner ? plan_fields(planner, inner, array) : plan_elements(planner, array);
    }
    array = hm_array_around(bond->a);
    if (!array || !hm_array_holds(array, bond->b))
        array = hm_array_around(bond->b);
    return plan_fields(planner, bond,
                       array && hm_array_holds(array, bond->a) && hm_array_holds(array, bond->b) ? array
                                                                                                 : NULL);
}

static HmFix *plan_moves(const HmHotLine *line, uint32_t line_size)
{
    g_autofree bool *cured = g_new0(bool, line->bonds->len);
    const Planner planner = {line, line_size, cured};
    HmFix *first = NULL, **next = &first;
    for (size_t i = 0, steps = 0; i < line->bonds->len && steps < MOST_STEPS; i++) {
        if (cured[i] || !hm_bond_is_conflict(hm_hot_bond(line, i)))
            continue;
        *next = plan_step(&planner, hm_hot_bond(line, i));
        (*next)->padding = HM_PADDING_HELPS;
        next = &(*next)->also;
        steps++;
    }
    return first;
}

HmFix *hm_plan_fix(const HmHotLine *line, uint32_t line_size)
{
    HmFix *moves = plan_moves(line, line_size);
    if (!moves)
        return hm_cure_true_sharing(line, line_size);
    if (line->line->sharing == HM_SHARING_MIXED)
        moves->true_part = hm_cure_true_sharing(line, line_size);
    /* Fields that are used together for more than they conflict may lose by parting. */
    if (hm_hot_bond(line, 0)->true_weight > hm_hot_bond(line, 0)->false_weight)
        moves->padding = HM_PADDING_UNDECIDED;
    return moves;
}
