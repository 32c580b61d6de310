#include "sources/model/deadlock.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "names/names.h"
#include "os/clock.h"
#include "os/procfs.h"

#define LOOK_PAUSE (100 * HM_MILLISECOND)
#define PATIENCE (300 * HM_MILLISECOND)
/* While other threads run, one of them may yet end the program. */
#define LONG_PATIENCE (3 * HM_SECOND)

enum {
    MOST_NAMED = 16,
    SPIN_ACCESSES = 1 << 28,
};

/* A copy, since the runtime goes on changing the slots. */
typedef struct {
    uint32_t number, pid, tid;
    HmWait wait;
    bool is_stuck;   /* only another thread can end its wait */
    bool has_timers; /* its process has */
    bool has_handlers;
} Waiter;

static GArray *copy_threads(const HmArena *arena)
{
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(Waiter));
    for (const HmSlot *slot = arena->slots; slot < arena->slots + MIN(arena->slots_used, HM_SLOTS); slot++) {
        if (slot->state == HM_SLOT_FREE)
            continue;
        const HmProcessSlot *process = &arena->processes[slot->process % HM_SLOTS];
        Waiter thread = {
            slot->number,         process->pid, slot->tid,
            slot->wait,           false,        process->alarm != HM_NEVER || process->has_kernel_timers,
            process->has_handlers};
        thread.is_stuck = thread.wait.ticket && !thread.wait.woken && thread.wait.deadline == HM_NEVER &&
                          thread.wait.kind <= HM_WAIT_CHILD;
        g_array_append_val(threads, thread);
    }
    return threads;
}

static Waiter *thread_with_id(const GArray *threads, uint32_t tid)
{
    for (size_t i = 0; tid && i < threads->len; i++)
        if (g_array_index(threads, Waiter, i).tid == tid)
            return &g_array_index(threads, Waiter, i);
    return NULL;
}

/* Two or more, each of which waits for a mutex that the next holds, or for the next to end. */
static GArray *find_cycle(const GArray *threads)
{
    GArray *cycle = g_array_new(FALSE, FALSE, sizeof(Waiter));
    for (size_t i = 0; i < threads->len; i++) {
        const Waiter *first = &g_array_index(threads, Waiter, i), *at = first;
        for (; at && at->is_stuck && cycle->len < threads->len && (at != first || !cycle->len);
             at = thread_with_id(threads, at->wait.holder))
            g_array_append_vals(cycle, at, 1);
        if (at == first && cycle->len > 1)
            break;
        g_array_set_size(cycle, 0);
    }
    return cycle;
}

static bool are_all_stuck(const GArray *threads)
{
    bool stuck = false;
    for (size_t at = 0; at < threads->len; at++) {
        const Waiter *thread = &g_array_index(threads, Waiter, at);
        if (!thread->is_stuck || thread->has_timers)
            return false;
        stuck |= thread->wait.kind != HM_WAIT_CHILD;
    }
    return stuck;
}

/* A signal handler can post a semaphore, many signal a condition, and any process can map a named file. */
static bool could_be_woken(const Waiter *thread, const HmProgram *program)
{
    const HmProcess *process = hm_program_live_process(program, thread->pid);
    const HmMapping *mapping = process ? hm_intervals_at(process->mappings, thread->wait.object) : NULL;
    bool is_plain_wait = thread->wait.kind == HM_WAIT_SEMAPHORE || thread->wait.kind == HM_WAIT_CONDITION ||
                         thread->wait.kind == HM_WAIT_FUTEX;
    return (is_plain_wait && thread->has_handlers) || (mapping && mapping->memory && *mapping->path);
}

static bool has_help_outside(const GArray *threads, const HmProgram *program)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t at = 0; at < threads->len; at++) {
        const Waiter *thread = &g_array_index(threads, Waiter, at);
        if (could_be_woken(thread, program))
            return true;
        g_array_append_vals(pids, &thread->pid, 1);
    }
    g_autoptr(GArray) family = hm_proc_family(pids);
    for (size_t i = 0; i < family->len; i++) {
        uint32_t pid = g_array_index(family, uint32_t, i);
        g_autoptr(GArray) tids = hm_proc_threads(pid);
        /* One that has died and not been waited for has no memory. */
        for (size_t j = 0; j < tids->len; j++)
            if (!thread_with_id(threads, g_array_index(tids, uint32_t, j)) &&
                g_array_index(tids, uint32_t, j) != pid)
                return true;
        if (!thread_with_id(threads, pid) && hm_proc_status(pid, "VmSize") > 0)
            return true;
    }
    return false;
}

static void describe(GString *text, const Waiter *thread, const GArray *all, HmRingReader *reader)
{
    static const char *const kinds[] = {
        [HM_WAIT_FUTEX] = "on the futex",         [HM_WAIT_SPINLOCK] = "for the spinlock",
        [HM_WAIT_MUTEX] = "for the mutex",        [HM_WAIT_RWLOCK] = "for the reader-writer lock",
        [HM_WAIT_CONDITION] = "on the condition", [HM_WAIT_BARRIER] = "at the barrier",
        [HM_WAIT_SEMAPHORE] = "on the semaphore", [HM_WAIT_THREAD] = "to join",
        [HM_WAIT_CHILD] = "for a child"};
    g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
    HmProgram *program = reader->journal->program;
    HmProcess *process = hm_program_live_process(program, thread->pid);
    g_autofree char *name = hm_proc_thread_name(thread->pid, thread->tid);
    g_string_append_printf(text, " Thread %u (%s) waits %s", thread->number, name, kinds[thread->wait.kind]);
    if (process && thread->wait.kind < HM_WAIT_THREAD) {
        HmName object = hm_name_data(program, process, thread->wait.object, 0, strings);
        g_string_append_printf(text, " %s", object.path);
        g_string_truncate(text, text->len - (g_str_has_suffix(text->str, "+0") ? strlen("+0") : 0));
    }
    const Waiter *holder = thread_with_id(all, thread->wait.holder);
    if (holder)
        g_string_append_printf(text,
                               thread->wait.kind == HM_WAIT_THREAD ? " thread %u" : ", which thread %u holds",
                               holder->number);
    const HmCode *code =
        hm_catalog_code(hm_program_catalog(program), hm_ring_reader_code(reader, process, thread->wait.code));
    if (code)
        g_string_append_printf(text, ", in %s", hm_name_function(code, strings));
    g_string_append_c(text, '.');
}

static void report(const char *headline, const GArray *stuck, const GArray *all, HmRingReader *reader)
{
    g_autoptr(GString) text = g_string_new(headline);
    for (size_t i = 0; i < MIN(stuck->len, MOST_NAMED); i++)
        describe(text, &g_array_index(stuck, Waiter, i), all, reader);
    if (stuck->len > MOST_NAMED)
        g_string_append_printf(text, " %u more threads wait too.", stuck->len - MOST_NAMED);
    hm_journal_note(reader->journal, "%s", text->str);
}

/* Those that were forked from the others go too, or they would wait for ever on what those held. */
static void kill_all(const GArray *threads)
{
    for (size_t i = 0; i < threads->len; i++) {
        const Waiter *thread = &g_array_index(threads, Waiter, i);
        if (hm_proc_status(thread->tid, "Tgid") == thread->pid && hm_task_has_arena(thread->tid))
            kill(thread->pid, SIGKILL);
    }
}

/* A loop of the program's own cannot be told from one that counts in a register, so it is left to run. */
static void warn_of_spinning(const GArray *threads, HmRingReader *reader)
{
    g_autoptr(GString) numbers = g_string_new(NULL);
    for (size_t at = 0; at < threads->len; at++) {
        const Waiter *thread = &g_array_index(threads, Waiter, at);
        if (thread->has_timers || (thread->wait.ticket && !thread->is_stuck))
            return;
        if (!thread->wait.ticket)
            g_string_append_printf(numbers, "%s%u", numbers->len ? ", " : "", thread->number);
    }
    hm_journal_note(reader->journal,
                    "This may be a deadlock: for long, the threads that run (%s) have only read the same "
                    "memory again and again. Ctrl-C or --duration ends the recording.",
                    numbers->str);
}

void hm_deadlock_look(HmDeadlockWatch *watch, HmRingReader *reader)
{
    uint64_t now = hm_now();
    if (now < watch->next_look)
        return;
    watch->next_look = now + LOOK_PAUSE;
    g_autoptr(GArray) threads = copy_threads(reader->arena);
    if (reader->still_accesses >= SPIN_ACCESSES) {
        reader->still_accesses = 0;
        warn_of_spinning(threads, reader);
    }

    bool is_total = are_all_stuck(threads);
    g_autoptr(GArray) cycle = find_cycle(threads);
    const GArray *stuck = is_total ? threads : cycle;
    uint64_t digest = 0;
    for (size_t i = 0; i < stuck->len; i++)
        digest += g_array_index(stuck, Waiter, i).wait.ticket;
    if (!digest || digest != watch->digest) {
        *watch = (HmDeadlockWatch){watch->next_look, now, digest, reader->arena->sweeps, false};
        return;
    }
    /* In a sweep each waiter looks again at what it waits for. A stopped program makes none. */
    bool is_sure = cycle->len || !has_help_outside(threads, reader->journal->program);
    if (watch->has_warned || reader->arena->sweeps - watch->sweeps < 2 ||
        now - watch->since < (is_total && is_sure ? PATIENCE : LONG_PATIENCE))
        return;
    watch->has_warned = true;
    /* Nobody waits for a daemon, so it is left as it is. */
    bool kills = is_sure && !reader->journal->command_has_exited;
    report(kills     ? "Deadlock: the program could never go on, so it was killed."
           : is_sure ? "Deadlock: what the command left running can never go on."
                     : "This may be a deadlock: only a signal or another program could wake a thread.",
           stuck, threads, reader);
    if (kills)
        kill_all(threads);
}
