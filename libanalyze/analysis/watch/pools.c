#include "analysis/watch/pools.h"

/* A line that is dearer than this must have a verdict of its own. */
#define MOST_MEMBER_SHARE 0.05
/* Two threads that use a line alike take turns in half of its samples. */
#define CHANGES_IF_SHARED 0.4
/* A thread that stays on a line overlaps with its rival at most of its samples, but not at all of them. */
#define OVERLAPS_IF_CONTENDED 0.6
#define LEAST_CONTENDED_PART 0.5
#define NOTABLE_UNCHECKED_POOL 0.1

enum {
    CODES_PER_LINE = 4,
    LEAST_EXEMPLARS = 2,
    LEAST_MEMBERS = 8,
    LEAST_REPEATS = 8,
    SAMPLES_PER_STAY = 5, /* at most, where threads dwell on lines */
};

/* A line on which samples were blamed. */
typedef struct {
    uint32_t origin;
    uint32_t samples, thread_changes, last_thread;
    struct {
        uint32_t code;
        float share;
    } codes[CODES_PER_LINE];
    float share, unchecked;
    bool has_verdict, is_stood_for;
} Member;

/* Of a cause: the pools that lines with a verdict join together. */
typedef struct {
    uint32_t exemplars, cleared, members;
    uint32_t samples, thread_changes, stays, overlaps; /* on the members */
} Tally;

/* The lines of one origin and one instruction. */
typedef struct {
    size_t parent; /* its index, if it heads its cause */
    Tally tally;   /* of the cause that it heads */
    uint32_t uses; /* on lines with a verdict */
    double spread_share;
} Pool;

struct HmPools {
    const HmMap *evidence;
    HmMap *members, *origins; /* by line; a number for each origin */
    HmMap *overlaps, *pools;  /* both by origin and code */
};

HmPools *hm_pools_new(const HmEvidence *evidence)
{
    HmPools *pools = g_new(HmPools, 1);
    *pools = (HmPools){.evidence = hm_evidence_lines(evidence),
                       .members = hm_map_new(sizeof(Member), NULL),
                       .origins = hm_map_new(sizeof(uint32_t), NULL),
                       .overlaps = hm_map_new(sizeof(HmPoolOverlaps), NULL),
                       .pools = hm_map_new(sizeof(Pool), NULL)};
    return pools;
}

void hm_pools_free(HmPools *pools)
{
    hm_map_free(pools->members);
    hm_map_free(pools->origins);
    hm_map_free(pools->overlaps);
    hm_map_free(pools->pools);
    g_free(pools);
}

static void enrol(HmPools *pools, Member *member, const HmPooledSample *first)
{
    uint32_t *origin = hm_map_get(pools->origins, first->origin);
    *origin = *origin ?: hm_map_size(pools->origins);
    *member = (Member){.origin = *origin, .last_thread = first->thread};
    const HmLineEvidence *shown = hm_map_find(pools->evidence, first->line);
    HmPoolOverlaps *sum = hm_map_get(pools->overlaps, (HmKey){*origin, first->code});
    sum->overlaps += shown ? shown->overlaps : 0;
    sum->lines_with_overlaps += shown && shown->overlaps;
}

void hm_pools_add(HmPools *pools, HmPooledSample sample)
{
    if (!sample.code)
        return;
    Member *member = hm_map_get(pools->members, sample.line);
    if (!member->samples)
        enrol(pools, member, &sample);
    member->samples++;
    member->thread_changes += sample.thread != member->last_thread;
    member->last_thread = sample.thread;
    member->share += (float)sample.share;
    member->unchecked += sample.is_unchecked ? (float)sample.share : 0;
    for (size_t i = 0; i < CODES_PER_LINE; i++)
        if (!member->codes[i].code || member->codes[i].code == sample.code) {
            member->codes[i].code = sample.code;
            member->codes[i].share += (float)sample.share;
            break;
        }
}

HmPoolOverlaps *hm_pools_overlaps(HmPools *pools, HmKey line)
{
    const Member *member = hm_map_find(pools->members, line);
    return member ? hm_map_find(pools->overlaps, (HmKey){member->origin, member->codes[0].code}) : NULL;
}

static Pool *head_of(const HmPools *pools, const Pool *pool)
{
    Pool *head = hm_map_value(pools->pools, pool->parent);
    while (hm_map_value(pools->pools, head->parent) != head)
        head = hm_map_value(pools->pools, head->parent);
    return head;
}

static Pool *find_pool(const HmPools *pools, const Member *member, uint32_t code)
{
    return code ? hm_map_find(pools->pools, (HmKey){member->origin, code}) : NULL;
}

/* The instructions that meet on a contended line are one cause. */
static void join_pools(HmPools *pools, const HmLine *line, Member *member)
{
    member->has_verdict = true;
    size_t head = SIZE_MAX;
    for (size_t i = 0; i < line->uses->len; i++) {
        uint32_t code = hm_line_use(line, i)->code;
        if (!code)
            continue;
        Pool *pool = hm_map_get(pools->pools, (HmKey){member->origin, code});
        pool->parent = pool->uses++ ? pool->parent : hm_map_size(pools->pools) - 1;
        head = head == SIZE_MAX ? head_of(pools, pool)->parent : head;
        head_of(pools, pool)->parent = head;
        pool->parent = head;
    }
}

/* The tally of the cause that holds nearly all of the line's time, or NULL. */
static Tally *cause_of(const HmPools *pools, const Member *member)
{
    Pool *head = NULL;
    double share = 0;
    for (size_t i = 0; i < CODES_PER_LINE; i++) {
        const Pool *pool = find_pool(pools, member, member->codes[i].code);
        head = head || !pool ? head : head_of(pools, pool);
        share += pool && head_of(pools, pool) == head ? member->codes[i].share : 0;
    }
    return head && (member->has_verdict || 4 * share >= 3 * member->share) ? &head->tally : NULL;
}

static bool may_be_stood_for(const Member *member, const HmLineEvidence *shown)
{
    return shown && !member->has_verdict && !hm_line_is_cleared(shown) && member->share <= MOST_MEMBER_SHARE;
}

static void count_member(Tally *cause, const Member *member, const HmLineEvidence *shown)
{
    cause->exemplars += member->has_verdict;
    cause->cleared += shown && hm_line_is_cleared(shown);
    if (!may_be_stood_for(member, shown))
        return;
    cause->members++;
    cause->samples += member->samples;
    cause->thread_changes += member->thread_changes;
    cause->stays += shown->stays;
    cause->overlaps += shown->overlaps;
}

/* The part of the members' time that is taken to be contended, or 0 if too little speaks for them. */
static double contended_part(const Tally *cause)
{
    uint32_t repeats = cause->samples - cause->members;
    if (cause->exemplars < LEAST_EXEMPLARS || cause->members < LEAST_MEMBERS || repeats < LEAST_REPEATS)
        return 0;
    double part = (double)cause->exemplars / (cause->exemplars + cause->cleared) *
                  MIN((double)cause->thread_changes / repeats / CHANGES_IF_SHARED, 1);
    if (cause->stays * SAMPLES_PER_STAY >= cause->samples)
        part *= MIN((double)cause->overlaps / cause->stays / OVERLAPS_IF_CONTENDED, 1);
    return part >= LEAST_CONTENDED_PART ? part : 0;
}

static void pour_into_pools(const HmPools *pools, Member *member, double part)
{
    member->is_stood_for = true;
    for (size_t i = 0; i < CODES_PER_LINE; i++) {
        Pool *pool = find_pool(pools, member, member->codes[i].code);
        if (pool)
            pool->spread_share += part * member->codes[i].share;
    }
}

static void make_exemplar(const HmPools *pools, HmLine *line, const Member *member)
{
    const Tally *cause = cause_of(pools, member);
    if (!cause || contended_part(cause) == 0)
        return;
    line->spread =
        (HmSpread){.lines = cause->members, .exemplars = cause->exemplars, .cleared = cause->cleared};
    for (size_t i = 0; i < line->uses->len; i++) {
        HmUse *use = hm_line_use(line, i);
        const Pool *pool = find_pool(pools, member, use->code);
        use->spread_share = pool ? pool->spread_share / pool->uses : 0;
        line->spread.share += use->spread_share;
    }
}

static const HmLineEvidence *evidence_of(const HmPools *pools, size_t member)
{
    return hm_map_find(pools->evidence, hm_map_key(pools->members, member));
}

/*
 * The time in dear pools of which little was settled, though their lines are written and pass between
 * threads. No one line there has samples enough to be a suspect.
 */
static double find_unchecked_pools(const HmPools *pools)
{
    typedef struct {
        uint32_t repeats, thread_changes, cleared;
        double share, uncounted;
    } Sum;
    g_autoptr(HmMap) sums = hm_map_new(sizeof(Sum), NULL);
    for (size_t i = 0; i < hm_map_size(pools->members); i++) {
        const Member *member = hm_map_value(pools->members, i);
        const HmLineEvidence *shown = evidence_of(pools, i);
        /* Threads that take turns on one CPU do not contend. */
        if (!shown || !shown->written || (shown->thread_count > 1 && !shown->several_cpus) ||
            member->is_stood_for || member->has_verdict)
            continue;
        Sum *sum = hm_map_get(sums, (HmKey){member->origin, member->codes[0].code});
        sum->cleared += hm_line_is_cleared(shown);
        if (hm_line_is_cleared(shown))
            continue;
        sum->repeats += member->samples - 1;
        sum->thread_changes += member->thread_changes;
        sum->share += member->share;
        sum->uncounted += hm_line_status(shown) == HM_STATUS_QUIET ? member->share - member->unchecked : 0;
    }
    double share = 0;
    for (size_t i = 0; i < hm_map_size(sums); i++) {
        const Sum *sum = hm_map_value(sums, i);
        if (sum->cleared < LEAST_MEMBERS && sum->share >= NOTABLE_UNCHECKED_POOL &&
            sum->repeats >= LEAST_REPEATS &&
            sum->thread_changes >= LEAST_CONTENDED_PART * CHANGES_IF_SHARED * sum->repeats)
            share += sum->uncounted;
    }
    return share;
}

double hm_pools_spread(HmPools *pools, HmProfile *profile)
{
    for (size_t i = 0; i < profile->lines->len; i++) {
        const HmLine *line = profile->lines->pdata[i];
        Member *member = hm_map_find(pools->members, line->sketch->line);
        if (member && line->sharing != HM_SHARING_UNCONFIRMED)
            join_pools(pools, line, member);
    }
    for (size_t i = 0; i < hm_map_size(pools->members); i++) {
        Tally *cause = cause_of(pools, hm_map_value(pools->members, i));
        if (cause)
            count_member(cause, hm_map_value(pools->members, i), evidence_of(pools, i));
    }
    double unchecked = 0;
    for (size_t i = 0; i < hm_map_size(pools->members); i++) {
        Member *member = hm_map_value(pools->members, i);
        const Tally *cause = cause_of(pools, member);
        if (cause && contended_part(cause) > 0 && may_be_stood_for(member, evidence_of(pools, i))) {
            pour_into_pools(pools, member, contended_part(cause));
            unchecked += member->unchecked;
        }
    }
    for (size_t i = profile->lines->len; i-- > 0;) {
        HmLine *line = profile->lines->pdata[i];
        const Member *member = hm_map_find(pools->members, line->sketch->line);
        if (member && member->has_verdict)
            make_exemplar(pools, line, member);
        else if (member && member->is_stood_for)
            g_ptr_array_remove_index_fast(profile->lines, i);
    }
    return find_unchecked_pools(pools) - unchecked;
}
