#include "schedule/suspects.h"

#include <string.h>

#include "names/scope.h"

enum {
    MAX_TRACKED = 16384,
    LINES_PER_OBJECT = 4,
    MAX_OBJECTS = 64,
};

HmSuspects *hm_suspects_new(HmProgram *program, const HmTuning *tuning, uint32_t line_size,
                            uint64_t sample_period)
{
    HmSuspects *suspects = g_new(HmSuspects, 1);
    *suspects = (HmSuspects){.tuning = tuning,
                             .line_size = line_size,
                             .program = program,
                             .evidence = hm_evidence_new(line_size, sample_period),
                             .lines = hm_map_new(sizeof(HmSuspectLine), NULL),
                             .instructions = hm_map_new(sizeof(HmSuspectInstruction), NULL),
                             .causes = hm_map_new(sizeof(HmSuspectCause), NULL)};
    return suspects;
}

void hm_suspects_free(HmSuspects *suspects)
{
    hm_evidence_free(suspects->evidence);
    hm_map_free(suspects->lines);
    hm_map_free(suspects->instructions);
    hm_map_free(suspects->causes);
    g_free(suspects);
}

/* A thread's own frame is rarely shared, and a store says more than a load that did not stall. */
static double score_of(const HmAccess *access)
{
    if (access->flags & HM_IN_FRAME)
        return 0.02;
    if (access->role != HM_ROLE_NEARBY)
        return 1;
    return access->flags & HM_WRITE ? 0.5 : 0.1;
}

/* NULL for memory that no other thread can write. */
static HmSuspectLine *suspect_at(HmSuspects *suspects, const HmProcess *process, uint64_t address)
{
    const HmMapping *mapping = hm_intervals_at(process->mappings, address);
    if (!mapping || (!mapping->memory && (!(mapping->flags & HM_MAPPING_WRITABLE) ||
                                          (process->threads->len < 2 && !process->shares_memory))))
        return NULL;
    return hm_map_get(suspects->lines,
                      hm_program_line(suspects->program, process, address, suspects->line_size));
}

static bool is_fleeting(const HmSuspects *suspects, const HmSuspectCause *cause)
{
    enum {
        SAMPLES_TO_TELL = 50,
        SAMPLES_PER_STAY = 10,
    };
    /* Once the fast clock runs, its samples do stay. */
    bool seldom_stays = cause->fast_samples || cause->stays * SAMPLES_PER_STAY < cause->score;
    return cause->score >= MAX(SAMPLES_TO_TELL, suspects->tuning->fleeting_share * suspects->samples) &&
           cause->writes && cause->has_several_threads && seldom_stays && !cause->is_confirmed &&
           cause->fast_samples < suspects->tuning->fleeting_samples;
}

bool hm_suspects_are_fleeting(const HmSuspects *suspects)
{
    const HmSuspectCause *cause = hm_map_find(suspects->causes, (HmKey){0, suspects->fleeting_code});
    return cause && is_fleeting(suspects, cause);
}

HmSuspectCause *hm_suspects_cause_of(const HmSuspects *suspects, const HmSuspectLine *line)
{
    return line->code ? hm_map_find(suspects->causes, (HmKey){0, line->code}) : NULL;
}

static void add_to_cause(HmSuspects *suspects, HmSuspectLine *line, const HmEvent *event,
                         const HmAccess *access)
{
    line->code = line->is_exemplar ? line->code : access->code;
    HmSuspectCause *cause = hm_map_get(suspects->causes, (HmKey){0, access->code});
    bool was_fleeting = suspects->fleeting_code == access->code;
    cause->score++;
    cause->last_seen = event->time;
    cause->writes |= (access->flags & HM_WRITE) != 0;
    cause->has_several_threads |= cause->last_tid && cause->last_tid != event->tid;
    cause->last_tid = event->tid;
    cause->stays += hm_evidence_thread_stayed(suspects->evidence);
    cause->fast_samples += was_fleeting && event->sample.period;
    if (!hm_suspects_are_fleeting(suspects) && is_fleeting(suspects, cause))
        suspects->fleeting_code = access->code;
}

static void add_access(HmSuspects *suspects, const HmEvent *event, const HmAccess *access)
{
    HmSuspectLine *line =
        suspect_at(suspects, hm_program_process(suspects->program, event->pid), access->address);
    if (!line)
        return;
    if (access->code && access->role != HM_ROLE_NEARBY && !(access->flags & HM_IN_FRAME))
        add_to_cause(suspects, line, event, access);
    line->attention.score += score_of(access);
    line->attention.last_seen = event->time;

    uint32_t word = 1U << access->address % suspects->line_size / HM_WORD;
    line->used_words |= word;
    line->written_words |= access->flags & HM_WRITE ? word : 0;
    size_t at = 0;
    while (at < HM_MAX_VISITORS - 1 && line->visitors[at].tid != event->tid)
        at++;
    memmove(line->visitors + 1, line->visitors, at * sizeof line->visitors[0]);
    line->visitors[0] = (HmVisitor){event->pid, event->tid, access->address, event->time};
}

void hm_suspects_add_sample(HmSuspects *suspects, const HmEvent *sample)
{
    const HmAccesses *accesses = &sample->sample.accesses;
    suspects->samples++;
    /* Backwards, so that the thread is remembered by the word most to blame. */
    for (uint32_t i = accesses->count; i-- > 0;)
        if (!(accesses->items[i].flags & HM_UNPLACED))
            add_access(suspects, sample, &accesses->items[i]);
}

void hm_suspects_add_probe(HmSuspects *suspects, const HmEvent *probe)
{
    HmAccess access = probe->trap.access;
    HmSuspectInstruction *instruction = hm_map_find(suspects->instructions, (HmKey){probe->tid, access.code});
    if (instruction)
        instruction->probed = true;
    access.role = HM_ROLE_NEARBY;
    add_access(suspects, probe, &access);
}

void hm_suspects_add_instruction(HmSuspects *suspects, const HmEvent *event, const HmAccess *access,
                                 uint64_t address)
{
    HmSuspectInstruction *instruction = hm_map_get(suspects->instructions, (HmKey){event->tid, access->code});
    instruction->pid = event->pid;
    instruction->tid = event->tid;
    instruction->address = address;
    instruction->attention.score += score_of(access);
    instruction->attention.last_seen = event->time;
}

/* `shift` turns the intervals' own offsets, from `start` to `end`, into the process's addresses. */
static void add_intervals(HmSuspects *suspects, const HmProcess *process, const HmIntervals *objects,
                          uint64_t start, uint64_t end, uint64_t shift, uint64_t now)
{
    const HmInterval *object = objects ? hm_intervals_from(objects, start) : NULL;
    for (int count = 0; object && object->start < end && count < MAX_OBJECTS; count++) {
        uint64_t at = MAX(object->start, start);
        for (int i = 0; i < LINES_PER_OBJECT && at < MIN(object->end, end); i++, at += suspects->line_size) {
            HmSuspectLine *line = suspect_at(suspects, process, at + shift);
            if (line && !line->attention.windows) {
                line->attention.score = MAX(line->attention.score, HM_LEAST_SCORE);
                line->attention.last_seen = now;
            }
        }
        object = hm_intervals_from(objects, object->end);
    }
}

void hm_suspects_add_objects(HmSuspects *suspects, HmProcess *process, uint64_t now)
{
    const HmProgram *program = suspects->program;
    add_intervals(suspects, process, hm_scope_objects(program, process), 0, UINT64_MAX, 0, now);
    add_intervals(suspects, process, hm_program_regions(program, process->memory), 0, UINT64_MAX, 0, now);
    g_autoptr(GList) memories = hm_program_shared_with_regions(program);
    for (const GList *memory = memories; memory; memory = memory->next) {
        const HmIntervals *views = hm_process_views(process, GPOINTER_TO_UINT(memory->data));
        for (const HmInterval *piece = views ? hm_intervals_from(views, 0) : NULL; piece;
             piece = hm_intervals_from(views, piece->end)) {
            const HmMapping *mapping = piece->value;
            uint64_t shift = mapping->start - mapping->offset;
            add_intervals(suspects, process, hm_program_regions(program, mapping->memory),
                          piece->start - shift, piece->end - shift, shift, now);
        }
    }
}

typedef struct {
    uint64_t now;
    double least_score, forgotten_after;
} Pruning;

static bool is_worth_keeping(G_GNUC_UNUSED HmKey key, void *value, void *context)
{
    const HmAttention *attention = value;
    const Pruning *pruning = context;
    double age = (double)(pruning->now - attention->last_seen) / pruning->forgotten_after;
    return (attention->score + attention->windows) / (1 + age) >= pruning->least_score;
}

static bool is_still_suspect(HmKey key, G_GNUC_UNUSED void *value, void *context)
{
    return hm_map_find(context, key) != NULL;
}

static bool is_of_late(G_GNUC_UNUSED HmKey key, void *attention, void *pruning)
{
    return ((const Pruning *)pruning)->now - ((const HmAttention *)attention)->last_seen <=
           2 * ((const Pruning *)pruning)->forgotten_after;
}

static bool is_cause_of_late(G_GNUC_UNUSED HmKey key, void *cause, void *context)
{
    const Pruning *pruning = context;
    return pruning->now - ((const HmSuspectCause *)cause)->last_seen <= 2 * pruning->forgotten_after;
}

static void prune_map(HmMap *map, Pruning pruning)
{
    hm_map_sweep(map, is_of_late, &pruning);
    if (hm_map_size(map) < MAX_TRACKED)
        return;
    while (hm_map_size(map) > MAX_TRACKED / 2) {
        hm_map_keep(map, is_worth_keeping, &pruning);
        pruning.least_score *= 1.5;
    }
}

void hm_suspects_prune(HmSuspects *suspects, uint64_t now)
{
    Pruning pruning = {now, HM_LEAST_SCORE / 4, suspects->tuning->forgotten_after};
    prune_map(suspects->lines, pruning);
    prune_map(suspects->instructions, pruning);
    hm_map_sweep(suspects->causes, is_cause_of_late, &pruning);
    hm_map_sweep(hm_evidence_lines(suspects->evidence), is_still_suspect, suspects->lines);
}
