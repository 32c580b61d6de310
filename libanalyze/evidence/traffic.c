#include "evidence/traffic.h"

#include "base/order.h"

/* Rates come from a few hundred traps or samples, so a smaller saving than this may be their noise. */
#define LEAST_GAIN_FROM_SPLITTING 1.5
/*
 * A field that would keep less of its misses than this on a line of its own is nearly private, or nearly
 * constant. The data behind a lock looks so while one thread hogs the lock, so more is asked where several
 * threads write.
 */
#define LEAST_OWN_PART 0.2
#define LEAST_OWN_PART_OF_COMMON_DATA 0.1
/* A thread uses two fields together if it uses the second at least so often, relative to the first. */
#define LEAST_RATE_TOGETHER 0.1

/* The misses on `field` if its line also holds the rest of `line`, weighed by the cost between each two
 * threads.
 */
static double traffic(const HmRivalry *rivalry, const HmFieldGroup *field, const HmFieldGroup *line)
{
    double sum = 0;
    for (uint32_t t = 0; t < rivalry->sharers; t++)
        for (uint32_t u = 0; u < rivalry->sharers; u++)
            sum += rivalry->cost[t][u] * hm_miss_rate(field->rates[t], line->rates[u]);
    return sum;
}

static bool also_uses(const HmFieldGroup *field, const HmFieldGroup *other, uint32_t sharer)
{
    return hm_access_rate(other->rates[sharer]) >= LEAST_RATE_TOGETHER * hm_access_rate(field->rates[sharer]);
}

/* The field's own traffic, between threads of which at least one uses the other field too. */
static double traffic_of_common_users(const HmRivalry *rivalry, const HmFieldGroup *field,
                                      const HmFieldGroup *other)
{
    double sum = 0;
    for (uint32_t t = 0; t < rivalry->sharers; t++)
        for (uint32_t u = 0; u < rivalry->sharers; u++)
            if (also_uses(field, other, t) || also_uses(field, other, u))
                sum += rivalry->cost[t][u] * hm_miss_rate(field->rates[t], field->rates[u]);
    return sum;
}

static HmFieldGroup joined(const HmRivalry *rivalry, const HmFieldGroup *a, const HmFieldGroup *b)
{
    HmFieldGroup both = {0};
    for (uint32_t t = 0; t < rivalry->sharers; t++)
        both.rates[t] = hm_rates_together(a->rates[t], b->rates[t]);
    return both;
}

static bool keeps_its_misses(const HmRivalry *rivalry, const HmFieldGroup *field, const HmFieldGroup *line)
{
    uint32_t writers = 0;
    for (uint32_t t = 0; t < rivalry->sharers; t++)
        writers += field->rates[t].writes > 0;
    return traffic(rivalry, field, field) >=
           (writers > 1 ? LEAST_OWN_PART_OF_COMMON_DATA : LEAST_OWN_PART) * traffic(rivalry, field, line);
}

/* `field` has less traffic than `group`. */
static bool belongs_to(const HmRivalry *rivalry, const HmFieldGroup *field, const HmFieldGroup *group)
{
    HmFieldGroup both = joined(rivalry, field, group);
    double own = traffic(rivalry, field, field), groups = traffic(rivalry, group, group);
    /* Two groups of threads with a field each miss as often on two lines, but no longer wait for each other.
     */
    return 2 * traffic_of_common_users(rivalry, field, group) >= own &&
           keeps_its_misses(rivalry, field, &both) && keeps_its_misses(rivalry, group, &both) &&
           traffic(rivalry, &both, &both) < LEAST_GAIN_FROM_SPLITTING * (own + groups);
}

typedef struct {
    uint32_t field;
    double traffic;
} Shared;

static int compare_by_traffic(const void *left, const void *right)
{
    const Shared *a = left, *b = right;
    return HM_DESCENDING(a->traffic, b->traffic) ?: HM_ASCENDING(a->field, b->field);
}

/* The busiest go first, so that a rare field which fits with two others does not tie those together. */
void hm_merge_fields(GArray *fields, const HmRivalry *rivalry, uint32_t *group_of)
{
    HmFieldGroup *groups = (HmFieldGroup *)fields->data;
    Shared shared[HM_MAX_LINE_SIZE];
    uint32_t count = 0;
    for (uint32_t i = 0; i < fields->len; i++) {
        group_of[i] = i;
        shared[count] = (Shared){i, groups[i].in_turns ? 0 : traffic(rivalry, &groups[i], &groups[i])};
        count += shared[count].traffic > 0;
    }
    qsort(shared, count, sizeof *shared, compare_by_traffic);

    for (uint32_t i = 1; i < count; i++) {
        uint32_t field = shared[i].field;
        for (uint32_t j = 0; j < i && group_of[field] == field; j++) {
            uint32_t group = shared[j].field;
            if (group_of[group] == group && belongs_to(rivalry, &groups[field], &groups[group])) {
                groups[group] = joined(rivalry, &groups[field], &groups[group]);
                group_of[field] = group;
            }
        }
    }
}
