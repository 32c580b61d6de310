#include "schedule/aim.h"

#include "base/order.h"
#include "schedule/priority.h"

typedef struct {
    const HmTuning *tuning;
    HmSuspects *suspects;
    const GArray *runners; /* HmRunner */
    uint32_t on_cpus;      /* so many of the first runners can be running now */
    HmMap *running;        /* the set of their tids */
    uint64_t now;
    HmWindowPlan *aim;
    bool revisits;
} Aiming;

typedef struct {
    size_t index; /* among the suspects' lines */
    double priority;
} Candidate;

static uint32_t runner_at(const Aiming *aiming, uint32_t index)
{
    return g_array_index(aiming->runners, HmRunner, index).tid;
}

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
    if (!thread || aiming->aim->count >= MIN(limit, HM_MAX_WINDOW_THREADS) || find_thread(aiming->aim, tid) ||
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
    uint32_t limit = aiming->aim->count + (uint32_t)aiming->tuning->idle_threads_per_line;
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
         i < threads->len && aiming->aim->count < MIN(limit, HM_MAX_WINDOW_THREADS); i++)
        add_thread(aiming, index, ((const HmThread *)threads->pdata[(first + i) % threads->len])->tid, limit);
}

/*
 * Adds the line's own threads, and others that are running, since one that only makes plain stores draws no
 * samples. False if it lacks two threads that no other line of the window has taken.
 */
static bool add_line(const Aiming *aiming, size_t index)
{
    HmWindowPlan *aim = aiming->aim;
    HmSuspectLine *line = hm_map_value(aiming->suspects->lines, index);
    const HmLineEvidence *evidence = hm_map_find(hm_evidence_lines(aiming->suspects->evidence),
                                                 hm_map_key(aiming->suspects->lines, index));
    const HmWatchEvidence *watched = evidence ? evidence->watched : NULL;
    bool shared = watched && hm_line_status(evidence) != HM_STATUS_QUIET;
    bool slow = watched && watched->window_traps < HM_TRAP_BUDGET;
    bool is_long = shared && !aiming->revisits && (slow || line->attention.windows % 3 == 2);

    /* Each thread costs some 200 µs to watch, and twice the CPUs leaves room for those that will run next. */
    uint32_t first = aim->count,
             room = MIN(2 * aiming->on_cpus, (uint32_t)aiming->tuning->busy_threads_per_line);
    for (size_t i = 0; i < HM_MAX_VISITORS && first; i++)
        if (find_thread(aim, line->visitors[i].tid) && i < 2)
            return false;
    for (size_t i = 0; i < HM_MAX_VISITORS; i++)
        add_thread(aiming, index, line->visitors[i].tid, first + room / 2);
    /* A line that has shown two users needs few others. Those take turns, where there are more than fit. */
    uint32_t limit = aim->count - first >= 2 ? MIN(first + room, aim->count + 2) : first + room;
    uint32_t start = aiming->on_cpus > room ? line->attention.windows * room : 0;
    for (uint32_t i = 0; i < aiming->runners->len && aim->count < limit; i++)
        add_thread(aiming, index, runner_at(aiming, i < aiming->on_cpus ? (start + i) % aiming->on_cpus : i),
                   limit);
    if (is_long && aim->count > first)
        add_idle_threads(aiming, index, evidence);

    if (aim->count - first < 2) {
        /* If it was alone in the window, it has nobody to contend with, and must earn its place again. */
        line->attention.score = first ? line->attention.score : 0;
        aim->count = first;
        return false;
    }
    aim->length =
        MAX(aim->length, (uint64_t)(is_long ? aiming->tuning->long_window : aiming->tuning->short_window));
    hm_suspect_line_give_attention(aiming->suspects, index, aiming->now);
    return true;
}

/* The index of the instruction most worth a probe that the aim has room for, or -1. */
static ssize_t best_instruction(const Aiming *aiming, double *priority)
{
    ssize_t best = -1;
    *priority = 0;
    for (size_t i = 0; i < hm_map_size(aiming->suspects->instructions); i++) {
        const HmSuspectInstruction *instruction = hm_map_value(aiming->suspects->instructions, i);
        double worth = hm_suspect_instruction_priority(aiming->tuning, instruction, aiming->now);
        if (worth <= *priority || instruction->attention.last_watched == aiming->now ||
            !hm_program_live_thread(aiming->suspects->program, instruction->tid))
            continue;
        const HmThreadPlan *thread = find_thread(aiming->aim, instruction->tid);
        if (thread ? thread->count < HM_MAX_WATCHES
                   : aiming->aim->count < MIN(aiming->tuning->busy_threads_per_line, HM_MAX_WINDOW_THREADS)) {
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
    *aim = (HmWindowPlan){.is_probe = true, .length = aiming->tuning->short_window};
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
        hm_attention_give(aiming->tuning, &instruction->attention, aiming->now);
    }
    return aim->count > 0;
}

/* Where threads far outnumber CPUs, a window shows nothing unless the line's own are running now. */
static double chance_to_catch(const Aiming *aiming, const HmSuspectLine *line)
{
    if (aiming->runners->len <= 2 * aiming->on_cpus)
        return 1;
    uint32_t running = 0;
    for (size_t i = 0; i < HM_MAX_VISITORS; i++)
        running += hm_map_find(aiming->running, (HmKey){0, line->visitors[i].tid}) != NULL;
    return running >= 2 ? aiming->tuning->running_preference : running;
}

static int compare_candidates(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return HM_DESCENDING(a->priority, b->priority) ?: HM_ASCENDING(a->index, b->index);
}

/* The lines most worth a window, best first. There are more than fit one, since some will want the same
 * threads. */
static GArray *best_lines(const Aiming *aiming)
{
    size_t most = aiming->on_cpus < 4 ? 1 : 2 * HM_MAX_WINDOW_THREADS;
    GArray *best = g_array_new(FALSE, FALSE, sizeof(Candidate));
    double least = 0;
    for (size_t i = 0; i < hm_map_size(aiming->suspects->lines); i++) {
        double worth = aiming->revisits ? hm_suspect_line_revisit_priority(aiming->suspects, i, aiming->now)
                                        : hm_suspect_line_priority(aiming->suspects, i, aiming->now);
        worth *= worth > 0 ? chance_to_catch(aiming, hm_map_value(aiming->suspects->lines, i)) : 0;
        if (worth > least)
            g_array_append_vals(best, (&(Candidate){i, worth}), 1);
        if (best->len == 2 * most) {
            g_array_sort(best, compare_candidates);
            least = g_array_index(g_array_set_size(best, most), Candidate, most - 1).priority;
        }
    }
    g_array_sort(best, compare_candidates);
    return g_array_set_size(best, MIN(best->len, most));
}

/* A thread has watchpoints for one line, so a window takes further lines while CPUs are left to run their
 * threads. */
static bool aim_at_lines(const Aiming *aiming, const GArray *lines)
{
    HmWindowPlan *aim = aiming->aim;
    for (size_t i = 0; i < lines->len && aim->count + 2 <= MIN(aiming->on_cpus, HM_MAX_WINDOW_THREADS); i++)
        add_line(aiming, g_array_index(lines, Candidate, i).index);
    return aim->count > 0;
}

static bool revisit(Aiming aiming)
{
    aiming.revisits = true;
    aiming.suspects->next_revisit = aiming.now + (uint64_t)aiming.tuning->revisit_pause;
    g_autoptr(GArray) lines = best_lines(&aiming);
    return aim_at_lines(&aiming, lines);
}

HmUrgency hm_aim(HmSuspects *suspects, const HmRunners *runners, uint64_t now, HmWindowPlan *aim)
{
    uint32_t on_cpus;
    g_autoptr(GArray) recent =
        hm_runners_since(runners, now - MIN(now, (uint64_t)suspects->tuning->recently), &on_cpus);
    if (recent->len < 2)
        return HM_AIM_NONE;
    g_autoptr(HmMap) running = hm_map_new(1, NULL);
    Aiming aiming = {suspects->tuning, suspects, recent, MAX(on_cpus, 2), running, now, aim, false};
    for (uint32_t i = 0; i < aiming.on_cpus; i++)
        hm_map_get(running, (HmKey){0, runner_at(&aiming, i)});
    *aim = (HmWindowPlan){0};

    g_autoptr(GArray) lines = best_lines(&aiming);
    Candidate best = lines->len ? g_array_index(lines, Candidate, 0) : (Candidate){0};
    bool is_pressing = lines->len && hm_suspect_line_status(suspects, best.index) >= HM_STATUS_SUSPECT;
    if (!is_pressing && now >= suspects->next_revisit && revisit(aiming))
        return HM_AIM_ROUTINE;
    double instruction_priority;
    best_instruction(&aiming, &instruction_priority);
    if (instruction_priority > best.priority)
        return aim_at_instructions(&aiming) ? HM_AIM_ROUTINE : HM_AIM_NONE;
    if (!aim_at_lines(&aiming, lines))
        return HM_AIM_NONE;
    return is_pressing ? HM_AIM_PRESSING : HM_AIM_ROUTINE;
}
