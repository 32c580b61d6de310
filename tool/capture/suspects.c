#include "capture/suspects.h"

#include <math.h>
#include <string.h>

#include "program/scope.h"

enum {
    MAX_TRACKED = 16384,
    LINES_PER_OBJECT = 4,
    MAX_OBJECTS = 64,
    /* Windows in a line's first round. */
    WINDOWS_TO_SCREEN = 3,
    WINDOWS_IF_SHARED = 9,
    WINDOWS_IF_UNSETTLED = 40,
    /* A later round checks that nothing has changed. It comes when the samples have grown, or after a time.
     */
    WINDOWS_TO_RECHECK = 2,
    RECHECK_GROWTH = 4,
    /* A probe shows nothing if its thread is not running. */
    PROBES_IF_CAUGHT = 2,
    PROBES_IF_MISSED = 8,
};

#define RECHECK_PAUSE (4 * HM_SECOND)
#define FORGOTTEN_AFTER (3 * HM_SECOND)
#define LEAST_SCORE 1.0
#define LEAST_INSTRUCTION_SCORE 3.0

HmSuspects *hm_suspects_new(HmProgram *program, uint32_t line_size, uint64_t sample_period)
{
    HmSuspects *suspects = g_new(HmSuspects, 1);
    *suspects = (HmSuspects){line_size,
                             program,
                             hm_evidence_new(line_size, sample_period),
                             hm_map_new(sizeof(HmSuspectLine), NULL),
                             hm_map_new(sizeof(HmSuspectInstruction), NULL),
                             0};
    return suspects;
}

void hm_suspects_free(HmSuspects *suspects)
{
    hm_evidence_free(suspects->evidence);
    hm_map_free(suspects->lines);
    hm_map_free(suspects->instructions);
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
    if (!mapping ||
        (!mapping->memory && (!(mapping->flags & HM_MAPPING_WRITABLE) || process->threads->len < 2)))
        return NULL;
    return hm_map_get(suspects->lines,
                      hm_program_line(suspects->program, process, address, suspects->line_size));
}

void hm_suspects_add_access(HmSuspects *suspects, const HmEvent *event, const HmAccess *access)
{
    HmSuspectInstruction *instruction =
        hm_map_find(suspects->instructions, (HmKey){event->tid, access->code});
    if (instruction && event->kind == HM_EVENT_PROBE)
        instruction->probed = true;

    HmSuspectLine *line =
        suspect_at(suspects, hm_program_process(suspects->program, event->pid), access->address);
    if (!line)
        return;
    line->attention.score += score_of(access);
    line->attention.last_seen = event->time;

    uint32_t word = 1U << access->address % suspects->line_size / HM_WORD;
    line->used_words |= word;
    line->written_words |= access->flags & HM_WRITE ? word : 0;
    size_t at = 0;
    while (at < HM_MAX_VISITORS - 1 && line->visitors[at].tid != event->tid)
        at++;
    memmove(line->visitors + 1, line->visitors, at * sizeof line->visitors[0]);
    line->visitors[0] = (HmVisitor){event->pid, event->tid, access->address};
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
                line->attention.score = MAX(line->attention.score, LEAST_SCORE);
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

static bool is_due_again(const HmAttention *attention, uint64_t now)
{
    return attention->score >= RECHECK_GROWTH * attention->score_when_watched ||
           (now - attention->last_watched >= RECHECK_PAUSE && attention->last_seen > attention->last_watched);
}

void hm_attention_give(HmAttention *attention, uint64_t now)
{
    if (attention->windows && is_due_again(attention, now))
        attention->round_start = attention->windows;
    attention->windows++;
    attention->score_when_watched = attention->score;
    attention->last_watched = now;
}

/* Whether it is known, of every busy thread, what it does with every byte. */
static bool is_covered(const HmWatchEvidence *watched, uint32_t line_size)
{
    uint32_t covered = 0;
    for (size_t i = 0; i < watched->threads->len; i++) {
        const HmThreadEvidence *thread = watched->threads->pdata[i];
        if (!hm_thread_is_active(thread))
            continue;
        uint8_t uses[HM_MAX_LINE_SIZE];
        hm_thread_byte_uses(thread, line_size, uses);
        if (memchr(uses, HM_BYTE_UNKNOWN, line_size) || memchr(uses, HM_BYTE_MAYBE, line_size))
            return false;
        covered++;
    }
    return covered >= 2;
}

static bool is_unsettled(const HmLineEvidence *line, HmStanding standing, uint32_t line_size)
{
    const HmWatchEvidence *watched = line ? line->watched : NULL;
    if (watched && watched->windows > WINDOWS_IF_SHARED && watched->active_windows * 4 < watched->windows)
        return false; /* it has gone out of use */
    return standing == HM_STANDING_SUSPECT ||
           (watched && standing == HM_STANDING_CONTENDED && !is_covered(watched, line_size));
}

double hm_suspect_line_priority(const HmSuspects *suspects, size_t index, uint64_t now)
{
    const HmAttention *attention = &((const HmSuspectLine *)hm_map_value(suspects->lines, index))->attention;
    if (attention->score < LEAST_SCORE || now - attention->last_seen > FORGOTTEN_AFTER)
        return 0;
    const HmLineEvidence *line =
        hm_map_find(hm_evidence_lines(suspects->evidence), hm_map_key(suspects->lines, index));
    HmStanding standing = line ? hm_line_standing(line) : HM_STANDING_QUIET;

    /* Lines that show signs of sharing go first. The root gives small ones their turn beside hot ones. */
    double priority = sqrt(attention->score) / (1 + attention->windows);
    uint32_t wanted = WINDOWS_IF_SHARED;
    if (is_unsettled(line, standing, suspects->line_size)) {
        wanted = WINDOWS_IF_UNSETTLED;
        priority *= 8;
    } else if (standing == HM_STANDING_QUIET) {
        wanted = WINDOWS_TO_SCREEN;
        priority *= line && line->written ? 1 : 0.5;
    } else {
        priority *= 2;
    }
    if (attention->windows < wanted * MAX(suspects->line_size / 64, 1))
        return priority;
    bool in_round =
        attention->round_start && attention->windows - attention->round_start < WINDOWS_TO_RECHECK;
    return in_round || is_due_again(attention, now) ? priority / 4 : 0;
}

HmStanding hm_suspect_line_standing(const HmSuspects *suspects, size_t index)
{
    const HmLineEvidence *line =
        hm_map_find(hm_evidence_lines(suspects->evidence), hm_map_key(suspects->lines, index));
    return line ? hm_line_standing(line) : HM_STANDING_QUIET;
}

double hm_suspect_line_revisit_priority(const HmSuspects *suspects, size_t index, uint64_t now)
{
    const HmAttention *attention = &((const HmSuspectLine *)hm_map_value(suspects->lines, index))->attention;
    bool is_worth_it = attention->windows && attention->last_seen > attention->last_watched &&
                       hm_suspect_line_standing(suspects, index) == HM_STANDING_CONTENDED;
    return is_worth_it ? sqrt(attention->score) * (now - attention->last_watched) : 0;
}

double hm_suspect_instruction_priority(const HmSuspectInstruction *instruction, uint64_t now)
{
    const HmAttention *attention = &instruction->attention;
    if (attention->score < LEAST_INSTRUCTION_SCORE || now - attention->last_seen > FORGOTTEN_AFTER)
        return 0;
    if (attention->windows < (instruction->probed ? PROBES_IF_CAUGHT : PROBES_IF_MISSED))
        return 2 * sqrt(attention->score) / (1 + 4 * attention->windows);
    return is_due_again(attention, now) ? sqrt(attention->score) / (4 * attention->windows) : 0;
}

typedef struct {
    uint64_t now;
    double least_score;
} Pruning;

static bool is_worth_keeping(G_GNUC_UNUSED HmKey key, void *value, void *context)
{
    const HmAttention *attention = value;
    const Pruning *pruning = context;
    double age = (double)(pruning->now - attention->last_seen) / FORGOTTEN_AFTER;
    return (attention->score + attention->windows) / (1 + age) >= pruning->least_score;
}

static bool is_still_suspect(HmKey key, G_GNUC_UNUSED void *value, void *context)
{
    return hm_map_find(context, key) != NULL;
}

static bool is_of_late(G_GNUC_UNUSED HmKey key, void *attention, void *pruning)
{
    return ((const Pruning *)pruning)->now - ((const HmAttention *)attention)->last_seen <=
           2 * FORGOTTEN_AFTER;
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
    Pruning pruning = {now, LEAST_SCORE / 4};
    prune_map(suspects->lines, pruning);
    prune_map(suspects->instructions, pruning);
    hm_map_sweep(hm_evidence_lines(suspects->evidence), is_still_suspect, suspects->lines);
}
