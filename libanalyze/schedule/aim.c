#include "schedule/aim.h"

#include "schedule/priority.h"

/* Long enough for a busy thread. Now and then a line gets a long window, for one that calls in every few. */
#define SHORT_WINDOW (2 * HM_MILLISECOND)
#define LONG_WINDOW (10 * HM_MILLISECOND)
/* So that revisits take well under half of the allowance, even on two CPUs. */
#define REVISIT_PAUSE (125 * HM_MILLISECOND)
#define RECENTLY (400 * HM_MILLISECOND)

enum {
    MAX_BUSY_THREADS = 8,
    MAX_IDLE_THREADS = HM_MAX_WINDOW_THREADS - MAX_BUSY_THREADS,
};

typedef struct {
    HmSuspects *suspects;
    const HmRunners *runners;
    uint32_t runner_count;
    uint32_t on_cpus; /* so many of the latest runners can be running now */
    uint64_t now;
    HmWindowPlan *aim;
    bool revisits;
} Aiming;

static HmThreadPlan *find_thread(HmWindowPlan *aim, uint32_t tid)
{
    for (uint32_t i = 0; i < aim->count; i++)
        if (aim->threads[i].tid == tid)
            return &aim->threads[i];
    return NULL;
}

/*
 * A process can have several views of shared memory, some of them unmapped without our knowing. The view that
 * it was seen to use goes first; otherwise they take turns.
 */
static bool find_line_in(const Aiming *aiming, size_t index, const HmProcess *process, uint64_t *address)
{
    enum {
        MAX_VIEWS = 4
    };
    const HmSuspects *suspects = aiming->suspects;
    const HmSuspectLine *line = hm_map_value(suspects->lines, index);
    HmKey key = hm_map_key(suspects->lines, index);
    uint64_t views[MAX_VIEWS];
    size_t count = 0;
    for (size_t i = 0; i < HM_MAX_VISITORS && !count; i++)
        if (line->visitors[i].pid == process->pid)
            views[count++] = line->visitors[i].address & ~(uint64_t)(suspects->line_size - 1);
    if (!count && !(count = hm_process_addresses_of(process, hm_line_place(key), views, MAX_VIEWS)))
        return false;
    *address = views[line->attention.windows % count];
    return hm_key_equal(hm_program_line(suspects->program, process, *address, suspects->line_size), key);
}

/* Adds the thread if it is alive and can reach the line. */
static void add_thread(const Aiming *aiming, size_t index, uint32_t tid, uint32_t limit)
{
    const HmSuspects *suspects = aiming->suspects;
    const HmSuspectLine *line = hm_map_value(suspects->lines, index);
    HmKey key = hm_map_key(suspects->lines, index);
    const HmThread *thread = hm_program_live_thread(suspects->program, tid);
    uint64_t address;
    if (!thread || aiming->aim->count >= limit || find_thread(aiming->aim, tid) ||
        !find_line_in(aiming, index, hm_program_process(suspects->program, thread->pid), &address))
        return;

    HmWordHints hints = {.used = line->used_words, .written = line->written_words};
    for (size_t i = 0; i < HM_MAX_VISITORS; i++)
        if (line->visitors[i].tid == tid)
            hints.own_word = 1U << line->visitors[i].address % suspects->line_size / HM_WORD;
    HmThreadPlan *aim = &aiming->aim->threads[aiming->aim->count++];
    *aim = (HmThreadPlan){.pid = thread->pid, .tid = tid};
    hm_plan_watches(hm_map_find(hm_evidence_lines(suspects->evidence), key), thread->index,
                    suspects->line_size, hints, address, aim);
}

/* A thread that mostly sleeps draws no samples, yet may be the one that scans the line. They take turns. */
static void add_idle_threads(const Aiming *aiming, size_t index, const HmLineEvidence *evidence)
{
    uint32_t limit = aiming->aim->count + MAX_IDLE_THREADS;
    const HmProgram *program = aiming->suspects->program;
    for (size_t i = 0; i < evidence->watched->threads->len; i++) {
        const HmThreadEvidence *known = evidence->watched->threads->pdata[i];
        if (known->traps)
            add_thread(aiming, index, hm_program_thread_by_index(program, known->thread)->tid, limit - 1);
    }

    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    g_autoptr(GList) processes = hm_program_processes(program);
    for (const GList *item = processes; item; item = item->next) {
        const HmProcess *process = item->data;
        uint64_t address;
        if (find_line_in(aiming, index, process, &address))
            g_ptr_array_extend(threads, process->threads, NULL, NULL);
    }
    for (size_t i = 0, first = evidence->watched->threads->len;
         i < threads->len && aiming->aim->count < limit; i++)
        add_thread(aiming, index, ((const HmThread *)threads->pdata[(first + i) % threads->len])->tid, limit);
}

static bool aim_at_line(const Aiming *aiming, size_t index)
{
    HmSuspectLine *line = hm_map_value(aiming->suspects->lines, index);
    const HmLineEvidence *evidence = hm_map_find(hm_evidence_lines(aiming->suspects->evidence),
                                                 hm_map_key(aiming->suspects->lines, index));
    const HmWatchEvidence *watched = evidence ? evidence->watched : NULL;
    bool shared = watched && hm_line_status(evidence) != HM_STATUS_QUIET;
    bool slow = watched && watched->window_traps < HM_TRAP_BUDGET;
    bool is_long = shared && !aiming->revisits && (slow || line->attention.windows % 3 == 2);
    *aiming->aim = (HmWindowPlan){.length = is_long ? LONG_WINDOW : SHORT_WINDOW};

    /* Each thread costs some 200 µs to watch, and twice the CPUs leaves room for those that will run next. */
    uint32_t limit = MIN(2 * aiming->on_cpus, MAX_BUSY_THREADS);
    for (size_t i = 0; i < HM_MAX_VISITORS; i++)
        add_thread(aiming, index, line->visitors[i].tid, limit / 2);
    for (uint32_t i = 0; i < aiming->runner_count; i++)
        add_thread(aiming, index, aiming->runners->items[i].tid, limit);
    if (is_long && aiming->aim->count)
        add_idle_threads(aiming, index, evidence);

    if (aiming->aim->count < 2) {
        /* Nobody to contend with. It must earn its place again. */
        line->attention.score = 0;
        return false;
    }
    hm_attention_give(&line->attention, aiming->now);
    return true;
}

/* The index of the instruction most worth a probe that the aim has room for, or -1. */
static ssize_t best_instruction(const Aiming *aiming, double *priority)
{
    ssize_t best = -1;
    *priority = 0;
    for (size_t i = 0; i < hm_map_size(aiming->suspects->instructions); i++) {
        const HmSuspectInstruction *instruction = hm_map_value(aiming->suspects->instructions, i);
        double worth = hm_suspect_instruction_priority(instruction, aiming->now);
        if (worth <= *priority || instruction->attention.last_watched == aiming->now ||
            !hm_program_live_thread(aiming->suspects->program, instruction->tid))
            continue;
        const HmThreadPlan *thread = find_thread(aiming->aim, instruction->tid);
        if (thread ? thread->count < HM_MAX_WATCHES : aiming->aim->count < MAX_BUSY_THREADS) {
            best = i;
            *priority = worth;
        }
    }
    return best;
}

static bool aim_at_instructions(const Aiming *aiming)
{
    enum {
        MAX_PROBES = 12
    };
    HmWindowPlan *aim = aiming->aim;
    *aim = (HmWindowPlan){.is_probe = true, .length = SHORT_WINDOW};
    double priority;
    ssize_t index;
    for (int i = 0; i < MAX_PROBES && (index = best_instruction(aiming, &priority)) >= 0; i++) {
        HmSuspectInstruction *instruction = hm_map_value(aiming->suspects->instructions, index);
        HmThreadPlan *thread = find_thread(aim, instruction->tid);
        if (!thread) {
            thread = &aim->threads[aim->count++];
            *thread = (HmThreadPlan){.pid = instruction->pid, .tid = instruction->tid};
        }
        thread->watches[thread->count++] = (HmWatchEvent){.address = instruction->address};
        hm_attention_give(&instruction->attention, aiming->now);
    }
    return aim->count > 0;
}

static uint32_t running_visitors(const Aiming *aiming, const HmSuspectLine *line)
{
    uint32_t count = 0;
    for (size_t i = 0; i < HM_MAX_VISITORS; i++)
        for (uint32_t j = 0; j < aiming->on_cpus; j++)
            count += line->visitors[i].tid == aiming->runners->items[j].tid;
    return count;
}

static ssize_t best_line(const Aiming *aiming, double *priority)
{
    ssize_t best = -1;
    *priority = 0;
    for (size_t i = 0; i < hm_map_size(aiming->suspects->lines); i++) {
        const HmSuspectLine *line = hm_map_value(aiming->suspects->lines, i);
        double worth = aiming->revisits ? hm_suspect_line_revisit_priority(aiming->suspects, i, aiming->now)
                                        : hm_suspect_line_priority(aiming->suspects, i, aiming->now);
        /* Where threads far outnumber CPUs, a window shows nothing unless the line's own are running now. */
        if (worth > 0 && aiming->runner_count > 2 * aiming->on_cpus) {
            uint32_t running = running_visitors(aiming, line);
            worth *= running >= 2 ? 16 : running;
        }
        if (worth > *priority) {
            best = i;
            *priority = worth;
        }
    }
    return best;
}

static bool revisit(Aiming aiming)
{
    aiming.revisits = true;
    aiming.suspects->next_revisit = aiming.now + REVISIT_PAUSE;
    double priority;
    ssize_t line = best_line(&aiming, &priority);
    return line >= 0 && aim_at_line(&aiming, line);
}

HmUrgency hm_aim(HmSuspects *suspects, const HmRunners *runners, uint64_t now, HmWindowPlan *aim)
{
    uint32_t count = hm_runners_since(runners, now - MIN(now, RECENTLY));
    if (count < 2)
        return HM_AIM_NONE;
    Aiming aiming = {suspects, runners, count, CLAMP(runners->cpus, 2, count), now, aim, false};
    *aim = (HmWindowPlan){0};
    double line_priority, instruction_priority;
    ssize_t line = best_line(&aiming, &line_priority);
    bool is_pressing = line >= 0 && hm_suspect_line_status(suspects, line) >= HM_STATUS_SUSPECT;
    if (!is_pressing && now >= suspects->next_revisit && revisit(aiming))
        return HM_AIM_ROUTINE;
    best_instruction(&aiming, &instruction_priority);
    if (instruction_priority > line_priority)
        return aim_at_instructions(&aiming) ? HM_AIM_ROUTINE : HM_AIM_NONE;
    if (line < 0 || !aim_at_line(&aiming, line))
        return HM_AIM_NONE;
    return is_pressing ? HM_AIM_PRESSING : HM_AIM_ROUTINE;
}
