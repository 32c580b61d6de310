#include "fix/groups.h"

/* Joins the parts of one field, and gives way to any pair. */
#define WEAKEST_PULL 1e-9

/* A field that is mostly read would miss on each of its reads, once it had a busy neighbour. */
static bool keeps_moving(const HmHotField *field)
{
    enum {
        MOST_READS_FOR_A_WRITE = 4
    };
    return field->user == HM_SEVERAL && field->writes &&
           field->reads <= MOST_READS_FOR_A_WRITE * field->writes;
}

bool hm_are_split_by_chance(const HmHotField *a, const HmHotField *b)
{
    if (a->offset > b->offset)
        return hm_are_split_by_chance(b, a);
    /* Different elements of an array have no reason to be used together, and a goroutine's thread tells
     * nothing. */
    bool may_be_unrelated = a->use->name.array || b->use->name.array || a->line->line->tasks_move;
    /* In an object that begins on a line, the boundary may be where its author wants it. */
    bool is_aligned = a->object->size && !a->object->misalignment;
    return !is_aligned && a->object == b->object && a->line != b->line && !may_be_unrelated &&
           keeps_moving(a) && keeps_moving(b) && a->users == b->users && a->writer == b->writer &&
           b->offset >= a->offset + a->span.size && b->offset + b->span.size - a->offset <= a->line->size;
}

HmAffinity hm_affinity(const HmHotField *a, const HmHotField *b)
{
    const HmBond *bond = hm_bond_between(a, b);
    if (bond && hm_bond_is_conflict(bond))
        return HM_AFFINITY_CONFLICT;
    if ((bond && bond->true_weight > bond->false_weight) || hm_is_same_leaf(a, b) ||
        hm_are_split_by_chance(a, b))
        return HM_AFFINITY_TOGETHER;
    bool are_private_to_one = a->user == b->user && a->user != HM_SEVERAL;
    bool are_only_read = !hm_hot_is_written(a) && !hm_hot_is_written(b);
    /* On one line, the lack of a false pair shows that this is harmless. On two, nothing does. */
    bool travel_alike = a->line == b->line && hm_hot_is_written(a) && hm_hot_is_written(b) &&
                        __builtin_popcountll(a->users & b->users) >= 2;
    return are_private_to_one || are_only_read || travel_alike ? HM_AFFINITY_COMPATIBLE
                                                               : HM_AFFINITY_STRANGERS;
}

/* What is known of two groups: the sum over their fields. */
typedef struct {
    double pull;
    bool conflict, strangers, compatible;
} Relation;

static void add_relation(Relation *sum, Relation part)
{
    *sum = (Relation){sum->pull + part.pull, sum->conflict || part.conflict, sum->strangers || part.strangers,
                      sum->compatible || part.compatible};
}

static Relation relate(const HmGrouped *a, const HmGrouped *b)
{
    if (a->scope != b->scope)
        return (Relation){0};
    HmAffinity affinity = hm_affinity(a->field, b->field);
    const HmBond *bond = affinity == HM_AFFINITY_TOGETHER ? hm_bond_between(a->field, b->field) : NULL;
    return (Relation){(affinity == HM_AFFINITY_TOGETHER) * WEAKEST_PULL + (bond ? bond->true_weight : 0),
                      affinity == HM_AFFINITY_CONFLICT, affinity == HM_AFFINITY_STRANGERS,
                      affinity == HM_AFFINITY_COMPATIBLE};
}

static bool may_join(const Relation *relation)
{
    return !relation->conflict && (relation->pull > 0 || (relation->compatible && !relation->strangers));
}

/* A group goes by the index of its first field, and `relations` has a row and a column for each field. */
typedef struct {
    HmGrouped *fields;
    uint32_t count;
    Relation *relations;
} Grouping;

static Relation *relation_of(const Grouping *grouping, uint32_t a, uint32_t b)
{
    return &grouping->relations[MIN(a, b) * grouping->count + MAX(a, b)];
}

static bool leads_group(const Grouping *grouping, uint32_t index)
{
    return grouping->fields[index].group == index;
}

static void join(Grouping *grouping, uint32_t first, uint32_t second)
{
    for (uint32_t i = 0; i < grouping->count; i++) {
        if (grouping->fields[i].group == second)
            grouping->fields[i].group = first;
        if (i != first && i != second)
            add_relation(relation_of(grouping, first, i), *relation_of(grouping, second, i));
    }
}

static bool join_closest(Grouping *grouping)
{
    const Relation *best = NULL;
    uint32_t first = 0, second = 0;
    for (uint32_t i = 0; i < grouping->count; i++)
        for (uint32_t j = i + 1; leads_group(grouping, i) && j < grouping->count; j++) {
            const Relation *relation = relation_of(grouping, i, j);
            if (leads_group(grouping, j) && may_join(relation) && (!best || relation->pull > best->pull)) {
                best = relation;
                first = i;
                second = j;
            }
        }
    if (best)
        join(grouping, first, second);
    return best != NULL;
}

uint32_t hm_group_fields(GArray *fields)
{
    g_autofree Relation *relations = g_new0(Relation, (size_t)fields->len * fields->len);
    Grouping grouping = {(HmGrouped *)fields->data, fields->len, relations};
    HmGrouped *all = grouping.fields;
    for (uint32_t i = 0; i < fields->len; i++) {
        uint32_t first = 0;
        while (all[first].unit != all[i].unit)
            first++;
        all[i].group = first;
        for (uint32_t j = 0; j < i; j++)
            if (all[j].group != first)
                add_relation(relation_of(&grouping, first, all[j].group), relate(&all[j], &all[i]));
    }
    while (join_closest(&grouping))
        continue;

    /* A group's first field comes before its others, so it has its final number by then. */
    uint32_t groups = 0;
    for (uint32_t i = 0; i < fields->len; i++)
        all[i].group = all[i].group == i ? groups++ : all[all[i].group].group;
    return groups;
}

const HmGrouped *hm_find_grouped(const GArray *fields, const HmHotField *field)
{
    for (size_t i = 0; i < fields->len; i++)
        if (hm_grouped_at(fields, i)->field == field)
            return hm_grouped_at(fields, i);
    return NULL;
}
