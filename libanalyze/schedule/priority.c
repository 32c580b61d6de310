#include "schedule/priority.h"

#include <math.h>
#include <string.h>

#include "evidence/handoffs.h"

static bool is_due_again(const HmTuning *tuning, const HmAttention *attention, uint64_t now)
{
    return attention->score >= tuning->recheck_growth * attention->score_when_watched ||
           (now - attention->last_watched >= tuning->recheck_pause &&
            attention->last_seen > attention->last_watched);
}

void hm_attention_give(const HmTuning *tuning, HmAttention *attention, uint64_t now)
{
    if (attention->windows && is_due_again(tuning, attention, now))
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
    if (watched && watched->windows > suspects->tuning->windows_if_shared &&
        watched->active_windows * 4 < watched->windows)
        return false; /* it has gone out of use */
    return status == HM_STATUS_SUSPECT ||
           (watched && status == HM_STATUS_CONTENDED &&
            (!is_covered(watched, suspects->line_size) || lacks_a_sharer(suspects, suspect, line)));
}

/* An exemplar stands for its share of all its cause's samples, and so does a suspect that would become one.
 */
static double score_with_cause(const HmSuspects *suspects, const HmSuspectLine *suspect, HmLineStatus status)
{
    const HmSuspectCause *cause = hm_suspects_cause_of(suspects, suspect);
    double exemplars = suspects->tuning->exemplars;
    bool stands_for_it =
        cause && status >= HM_STATUS_SUSPECT && (suspect->is_exemplar || cause->exemplars < exemplars);
    return MAX(suspect->attention.score, stands_for_it ? cause->score / exemplars : 0);
}

double hm_suspect_line_priority(const HmSuspects *suspects, size_t index, uint64_t now)
{
    const HmTuning *tuning = suspects->tuning;
    const HmSuspectLine *suspect = hm_map_value(suspects->lines, index);
    const HmAttention *attention = &suspect->attention;
    if (attention->score < HM_LEAST_SCORE || now - attention->last_seen > tuning->forgotten_after)
        return 0;
    const HmLineEvidence *line =
        hm_map_find(hm_evidence_lines(suspects->evidence), hm_map_key(suspects->lines, index));
    HmLineStatus status = line ? hm_line_status(line) : HM_STATUS_QUIET;

    /* Lines that show signs of sharing go first. The root gives small ones their turn beside hot ones. */
    double priority = sqrt(score_with_cause(suspects, suspect, status)) / (1 + attention->windows);
    bool is_dear =
        status == HM_STATUS_CONTENDED && attention->score >= tuning->dear_share * (double)suspects->samples;
    double wanted = is_dear ? tuning->windows_if_dear : tuning->windows_if_shared;
    if (is_unsettled(suspects, suspect, line, status)) {
        wanted = tuning->windows_if_unsettled;
        priority *= tuning->unsettled_preference;
    } else if (status == HM_STATUS_QUIET) {
        wanted = tuning->windows_to_screen;
    }
    if (attention->windows < wanted * MAX(suspects->line_size / 64, 1))
        return priority;
    bool in_round =
        attention->round_start && attention->windows - attention->round_start < tuning->windows_to_recheck;
    return in_round || is_due_again(tuning, attention, now) ? priority * tuning->recheck_preference : 0;
}

void hm_suspect_line_give_attention(HmSuspects *suspects, size_t index, uint64_t now)
{
    HmSuspectLine *line = hm_map_value(suspects->lines, index);
    hm_attention_give(suspects->tuning, &line->attention, now);
    HmSuspectCause *cause = hm_suspects_cause_of(suspects, line);
    HmLineStatus status = hm_suspect_line_status(suspects, index);
    if (!cause || status < HM_STATUS_SUSPECT)
        return;
    if (!line->is_exemplar && cause->exemplars < suspects->tuning->exemplars) {
        line->is_exemplar = true;
        cause->exemplars++;
    }
    cause->is_confirmed |= status == HM_STATUS_CONTENDED;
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

double hm_suspect_instruction_priority(const HmTuning *tuning, const HmSuspectInstruction *instruction,
                                       uint64_t now)
{
    const HmAttention *attention = &instruction->attention;
    if (attention->score < tuning->least_instruction_score ||
        now - attention->last_seen > tuning->forgotten_after)
        return 0;
    if (attention->windows < (instruction->probed ? tuning->probes_if_caught : tuning->probes_if_missed))
        return 2 * sqrt(attention->score) / (1 + 4 * attention->windows);
    return is_due_again(tuning, attention, now) ? sqrt(attention->score) / (4 * attention->windows) : 0;
}
