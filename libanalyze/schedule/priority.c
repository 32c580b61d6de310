#include "schedule/priority.h"

#include <math.h>
#include <string.h>

#include "evidence/handoffs.h"

enum {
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
#define LEAST_INSTRUCTION_SCORE 3.0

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
        hm_thread_byte_uses(thread, uses);
        if (memchr(uses, HM_BYTE_UNKNOWN, line_size) || memchr(uses, HM_BYTE_MAYBE, line_size))
            return false;
        covered++;
    }
    return covered >= 2;
}

/* Whether a thread has been sampled on the line since its last window, and no window has yet caught it in
 * company. */
static bool has_uncaught_visitor(const HmProgram *program, const HmSuspectLine *suspect,
                                 const HmWatchEvidence *watched)
{
    for (const HmVisitor *visitor = suspect->visitors; visitor < suspect->visitors + HM_MAX_VISITORS;
         visitor++) {
        const HmThread *thread = hm_program_live_thread(program, visitor->tid);
        if (!thread || visitor->time <= suspect->attention.last_watched)
            continue;
        const HmThreadEvidence *shown = hm_watched_thread(watched, thread->index);
        if (!shown || !hm_thread_is_sharer(watched, shown))
            return true;
    }
    return false;
}

/* Among few threads, each can turn the verdict, and the analysis withholds it until each has been seen. */
static bool lacks_a_sharer(const HmSuspects *suspects, const HmSuspectLine *suspect,
                           const HmLineEvidence *line)
{
    return line->thread_count < HM_REMEMBERED_THREADS &&
           (has_uncaught_visitor(suspects->program, suspect, line->watched) ||
            hm_line_has_unmet_reader(line, suspects->line_size));
}

static bool is_unsettled(const HmSuspects *suspects, const HmSuspectLine *suspect, const HmLineEvidence *line,
                         HmLineStatus status)
{
    const HmWatchEvidence *watched = line ? line->watched : NULL;
    if (watched && watched->windows > WINDOWS_IF_SHARED && watched->active_windows * 4 < watched->windows)
        return false; /* it has gone out of use */
    return status == HM_STATUS_SUSPECT ||
           (watched && status == HM_STATUS_CONTENDED &&
            (!is_covered(watched, suspects->line_size) || lacks_a_sharer(suspects, suspect, line)));
}

double hm_suspect_line_priority(const HmSuspects *suspects, size_t index, uint64_t now)
{
    const HmSuspectLine *suspect = hm_map_value(suspects->lines, index);
    const HmAttention *attention = &suspect->attention;
    if (attention->score < HM_LEAST_SCORE || now - attention->last_seen > HM_FORGOTTEN_AFTER)
        return 0;
    const HmLineEvidence *line =
        hm_map_find(hm_evidence_lines(suspects->evidence), hm_map_key(suspects->lines, index));
    HmLineStatus status = line ? hm_line_status(line) : HM_STATUS_QUIET;

    /* Lines that show signs of sharing go first. The root gives small ones their turn beside hot ones. */
    double priority = sqrt(attention->score) / (1 + attention->windows);
    uint32_t wanted = WINDOWS_IF_SHARED;
    if (is_unsettled(suspects, suspect, line, status)) {
        wanted = WINDOWS_IF_UNSETTLED;
        priority *= 8;
    } else if (status == HM_STATUS_QUIET) {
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

HmLineStatus hm_suspect_line_status(const HmSuspects *suspects, size_t index)
{
    const HmLineEvidence *line =
        hm_map_find(hm_evidence_lines(suspects->evidence), hm_map_key(suspects->lines, index));
    return line ? hm_line_status(line) : HM_STATUS_QUIET;
}

double hm_suspect_line_revisit_priority(const HmSuspects *suspects, size_t index, uint64_t now)
{
    const HmAttention *attention = &((const HmSuspectLine *)hm_map_value(suspects->lines, index))->attention;
    bool is_worth_it = attention->windows && attention->last_seen > attention->last_watched &&
                       hm_suspect_line_status(suspects, index) == HM_STATUS_CONTENDED;
    return is_worth_it ? sqrt(attention->score) * (now - attention->last_watched) : 0;
}

double hm_suspect_instruction_priority(const HmSuspectInstruction *instruction, uint64_t now)
{
    const HmAttention *attention = &instruction->attention;
    if (attention->score < LEAST_INSTRUCTION_SCORE || now - attention->last_seen > HM_FORGOTTEN_AFTER)
        return 0;
    if (attention->windows < (instruction->probed ? PROBES_IF_CAUGHT : PROBES_IF_MISSED))
        return 2 * sqrt(attention->score) / (1 + 4 * attention->windows);
    return is_due_again(attention, now) ? sqrt(attention->score) / (4 * attention->windows) : 0;
}
