#include "contention/usage.h"

#include "contention/lines.h"

/* The code is that of a running majority vote. */
typedef struct {
    double share, lead;
    uint32_t code;
} Atomics;

struct HmUsage {
    const HmMap *evidence;
    uint32_t line_size;
    double total_weight;
    HmProfile *profile;
    HmMap *lines;
    HmMap *atomics;  /* thread to Atomics */
    HmMap *unplaced; /* thread and code to a share */
    HmFieldShares *fields;
};

static void clear_line(void *data)
{
    HmLineUsage *line = data;
    hm_map_free(line->uses);
    hm_map_free(line->cpus);
    hm_caller_tally_free(line->callers);
}

HmUsage *hm_usage_new(const HmEvidence *evidence, double total_weight, HmProfile *profile)
{
    HmUsage *usage = g_new(HmUsage, 1);
    *usage = (HmUsage){hm_evidence_lines(evidence),
                       profile->line_size,
                       MAX(total_weight, 1),
                       profile,
                       hm_map_new(sizeof(HmLineUsage), clear_line),
                       hm_map_new(sizeof(Atomics), NULL),
                       hm_map_new(sizeof(double), NULL),
                       hm_field_shares_new(profile->strings)};
    return usage;
}

void hm_usage_free(HmUsage *usage)
{
    if (!usage)
        return;
    hm_map_free(usage->lines);
    hm_map_free(usage->atomics);
    hm_map_free(usage->unplaced);
    hm_field_shares_free(usage->fields);
    g_free(usage);
}

const HmMap *hm_usage_lines(const HmUsage *usage)
{
    return usage->lines;
}

const HmFieldShares *hm_usage_fields(const HmUsage *usage)
{
    return usage->fields;
}

double hm_usage_uncontended_atomics(const HmUsage *usage, const HmMap *threads, uint32_t *code)
{
    double share = 0, most = 0;
    *code = 0;
    for (size_t i = 0; i < hm_map_size(threads); i++) {
        const Atomics *atomics = hm_map_find(usage->atomics, hm_map_key(threads, i));
        if (!atomics)
            continue;
        share += atomics->share;
        if (atomics->share > most) {
            most = atomics->share;
            *code = atomics->code;
        }
    }
    return share;
}

double hm_usage_unplaced_share(const HmUsage *usage, uint32_t thread, uint32_t code)
{
    const double *share = hm_map_find(usage->unplaced, (HmKey){thread, code});
    return share ? *share : 0;
}

static void add_uncontended_atomic(HmUsage *usage, uint32_t thread, uint32_t code, double share)
{
    Atomics *atomics = hm_map_get(usage->atomics, (HmKey){0, thread});
    atomics->share += share;
    if (atomics->lead <= 0)
        atomics->code = code;
    atomics->lead += atomics->code == code ? share : -share;
}

/* An access, with what is known of its line. */
typedef struct {
    const HmAccess *access;
    HmKey key;
    HmStanding standing;
    bool cleared;
} Touch;

static Touch look_up(const HmUsage *usage, const HmProgram *program, const HmProcess *process,
                     const HmAccess *access)
{
    Touch touch = {.access = access,
                   .key = hm_program_line(program, process, access->address, usage->line_size)};
    const HmLineEvidence *line = hm_map_find(usage->evidence, touch.key);
    if (line) {
        touch.standing = hm_line_standing(line);
        touch.cleared = hm_line_is_cleared(line);
    }
    return touch;
}

/* The accesses around a sample rest on a guess at which way the branches went, and traps can disprove it. */
static bool is_off_the_path(const HmUsage *usage, uint32_t thread, const Touch *touch)
{
    HmRole role = touch->access->role;
    if (touch->standing < HM_STANDING_SUSPECT || role == HM_ROLE_STALLED || role == HM_ROLE_PENDING)
        return false;
    const HmThreadEvidence *watched = hm_line_thread(hm_map_find(usage->evidence, touch->key), thread);
    return watched && hm_thread_leaves_alone(watched, touch->access->address % usage->line_size);
}

static HmLineUsage *line_for(HmUsage *usage, const HmProcess *process, const Touch *touch, uint32_t cpu)
{
    HmLineUsage *seen = hm_map_get(usage->lines, touch->key);
    if (!seen->line)
        *seen = (HmLineUsage){.key = touch->key,
                              .line = hm_profile_add_line(usage->profile, process, touch->access->address),
                              .uses = hm_map_new(sizeof(HmUse), NULL),
                              .cpus = hm_map_new(1, NULL)};
    hm_map_get(seen->cpus, (HmKey){0, cpu});
    return seen;
}

/* A mask is not sampled. But on some CPUs the bytes outside it fire no watchpoint, which shows how far it
 * reaches. */
static HmAccess within_mask(const HmUsage *usage, HmKey line, uint32_t thread, HmAccess access)
{
    const HmThreadEvidence *watched =
        access.flags & HM_MASKED ? hm_line_thread(hm_map_find(usage->evidence, line), thread) : NULL;
    if (!watched)
        return access;
    uint32_t offset = access.address % usage->line_size, start = offset,
             end = MIN(offset + access.size, usage->line_size);
    while (start < end && hm_thread_leaves_alone(watched, start))
        start++;
    while (start < end && hm_thread_leaves_alone(watched, end - 1))
        end--;
    if (start < end) {
        access.address += start - offset;
        access.size = end - start;
    }
    return access;
}

static HmUse *use_for(HmUsage *usage, HmProgram *program, const HmEvent *event, HmLineUsage *line,
                      const HmAccess *access)
{
    const HmThread *thread = hm_program_thread(program, event->pid, event->tid);
    HmAccess reached = within_mask(usage, line->key, thread->index, *access);
    return hm_use_for(line->uses, program, thread, &reached, usage->profile);
}

void hm_usage_add_sample(HmUsage *usage, HmProgram *program, const HmEvent *event, uint32_t probed)
{
    HmProcess *process = hm_program_process(program, event->pid);
    const HmAccesses *accesses = &event->sample.accesses;
    uint32_t thread = hm_program_thread(program, event->pid, event->tid)->index;
    double share = event->sample.weight / usage->total_weight;

    /* The time goes to one access: the first of those on the lines most surely contended. */
    Touch blamed = {0};
    for (uint32_t i = 0; i < accesses->count; i++) {
        const HmAccess *access = &accesses->items[i];
        if (access->flags & HM_UNPLACED) {
            if (access->role == HM_ROLE_STALLED)
                *(double *)hm_map_get(usage->unplaced, (HmKey){thread, access->code}) += share;
            continue;
        }
        Touch touch = look_up(usage, program, process, access);
        if (is_off_the_path(usage, thread, &touch))
            continue;
        if (touch.standing == HM_STANDING_SUSPECT)
            use_for(usage, program, event, line_for(usage, process, &touch, event->sample.cpu), access);
        bool may_be_blamed = access->role == HM_ROLE_STALLED ||
                             (access->role != HM_ROLE_NEARBY && touch.standing >= HM_STANDING_SUSPECT);
        if (may_be_blamed && (!blamed.access || touch.standing > blamed.standing))
            blamed = touch;
    }
    if (!blamed.access)
        return;
    if (blamed.standing < HM_STANDING_SUSPECT && blamed.access->flags & HM_ATOMIC)
        add_uncontended_atomic(usage, thread, blamed.access->code, share);
    if (blamed.cleared)
        return;
    HmObject object;
    if (hm_scope_object_at(program, process, blamed.access->address, &object))
        hm_field_shares_add(usage->fields, hm_scope_layout(program, process), &object, blamed.access, share);
    if (blamed.standing < HM_STANDING_SUSPECT)
        return;
    HmLineUsage *seen = line_for(usage, process, &blamed, event->sample.cpu);
    HmUse *use = use_for(usage, program, event, seen, blamed.access);
    hm_caller_tally_add(&seen->callers, hm_program_catalog(program), blamed.access->code, event->sample.stack,
                        share);
    use->samples++;
    hm_timeline_add(usage->profile->timeline, &use->sketch->costs, event->time, event->sample.weight);
    use->share += share;
    if (blamed.access->role == HM_ROLE_UNFENCED)
        seen->line->deferred_share += share;
    if (probed >> (blamed.access - accesses->items) & 1)
        seen->line->probed_share += share;
}

void hm_usage_add_trap(HmUsage *usage, HmProgram *program, const HmEvent *event)
{
    const HmProcess *process = hm_program_process(program, event->pid);
    const HmAccess *access = &event->trap.access;
    Touch touch = look_up(usage, program, process, access);
    if (touch.standing < HM_STANDING_SUSPECT)
        return;
    HmUse *use = use_for(usage, program, event, line_for(usage, process, &touch, event->trap.cpu), access);
    use->reads += (access->flags & HM_READ) != 0;
    use->writes += (access->flags & HM_WRITE) != 0;
}
