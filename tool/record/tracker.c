#include "record/tracker.h"

#include "input/perf/events.h"
#include "os/clock.h"
#include "os/procfs.h"
#include "record/snapshot.h"

/* Reading a process's mappings holds up its own mmap calls, so the pause grows while it finds nothing new. */
#define SHORTEST_PAUSE (100 * HM_MILLISECOND)
#define LONGEST_PAUSE (10 * HM_SECOND)
/* Reading /proc may take only so long at a time, since nobody drains the sample rings meanwhile. */
#define LONGEST_CATCH_UP (10 * HM_MILLISECOND)
/* A burst of mappings is left to end first, since the recorder can hardly keep up with it as it is. */
#define PAUSE_AFTER_GROWTH HM_SECOND

/* The shortest pauses between readings, as multiples of the time that the last reading took. */
enum {
    PAUSE_PER_CATCH_UP = 10,
    PAUSE_PER_PROCESS = 50,
};

typedef struct {
    uint32_t pid, tid;
} Task;

struct HmTracker {
    HmJournal *journal;
    HmBinaries *binaries;
    GHashTable *missed, *doubted; /* sets of pids, whose mappings are known to be wrong, and may be */
    GHashTable *grown;            /* pids to be doubted at `next_sweep` */
    GArray *gone;                 /* Task: found dead, though the record of that may be still to come */
    bool lost, has_ever_lost;     /* records; the first since the last catching up */
    uint64_t next_catch_up, next_if_missed, next_sweep, pause;
};

HmTracker *hm_tracker_new(HmJournal *journal, HmBinaries *binaries)
{
    HmTracker *tracker = g_new(HmTracker, 1);
    *tracker = (HmTracker){.journal = journal,
                           .binaries = binaries,
                           .missed = g_hash_table_new(NULL, NULL),
                           .doubted = g_hash_table_new(NULL, NULL),
                           .grown = g_hash_table_new(NULL, NULL),
                           .gone = g_array_new(FALSE, FALSE, sizeof(Task)),
                           .pause = SHORTEST_PAUSE};
    return tracker;
}

void hm_tracker_free(HmTracker *tracker)
{
    g_hash_table_unref(tracker->missed);
    g_hash_table_unref(tracker->doubted);
    g_hash_table_unref(tracker->grown);
    g_array_unref(tracker->gone);
    g_free(tracker);
}

void hm_tracker_adopt(HmTracker *tracker, uint32_t pid)
{
    g_autoptr(GArray) threads = hm_proc_threads(pid);
    for (size_t i = 0; i < threads->len; i++) {
        uint32_t tid = g_array_index(threads, uint32_t, i);
        g_autofree char *name = hm_proc_thread_name(pid, tid);
        hm_journal_add(tracker->journal, &(HmEvent){.kind = HM_EVENT_TASK, .pid = pid, .tid = tid});
        hm_journal_add(tracker->journal,
                       &(HmEvent){.kind = HM_EVENT_TASK_NAME, .pid = pid, .tid = tid, .text = name});
    }
    hm_snapshot_mappings(tracker->journal, tracker->binaries, pid, true);
}

void hm_tracker_missed(HmTracker *tracker, uint32_t pid)
{
    g_hash_table_add(tracker->missed, GUINT_TO_POINTER(pid));
}

void hm_tracker_find_exits(HmTracker *tracker, uint32_t pid, bool may_live)
{
    const HmProcess *process = hm_program_live_process(tracker->journal->program, pid);
    /* A process that is known only by its mappings stands for its first thread. */
    for (size_t i = 0; process && i < MAX(process->threads->len, 1); i++) {
        uint32_t tid = process->threads->len ? ((const HmThread *)process->threads->pdata[i])->tid : pid;
        if (!may_live || !hm_proc_has_thread(pid, tid))
            g_array_append_vals(tracker->gone, &(Task){pid, tid}, 1);
    }
}

static void doubt_everything(HmTracker *tracker)
{
    g_autoptr(GList) processes = hm_program_processes(tracker->journal->program);
    for (const GList *item = processes; item; item = item->next) {
        const HmProcess *process = item->data;
        g_hash_table_add(tracker->doubted, GUINT_TO_POINTER(process->pid));
        hm_tracker_find_exits(tracker, process->pid, true);
    }
}

bool hm_tracker_next_lost_exit(HmTracker *tracker, HmRecord *exit)
{
    while (tracker->gone->len) {
        Task task = g_array_index(tracker->gone, Task, tracker->gone->len - 1);
        g_array_set_size(tracker->gone, tracker->gone->len - 1);
        const HmProcess *process = hm_program_live_process(tracker->journal->program, task.pid);
        const HmThread *thread = hm_program_live_thread(tracker->journal->program, task.tid);
        if (process && (thread ? thread->process == process : !process->threads->len)) {
            *exit = (HmRecord){.type = PERF_RECORD_EXIT, .pid = task.pid, .tid = task.tid};
            return true;
        }
    }
    return false;
}

/*
 * Reads the mappings of the processes in `pids` until the deadline, and removes each that it has read from
 * the set. Returns how many mappings were new.
 */
static size_t read_again(HmTracker *tracker, GHashTable *pids, uint64_t deadline)
{
    size_t found = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, pids);
    for (void *pid; hm_now() < deadline && g_hash_table_iter_next(&each, &pid, NULL);) {
        HmProcess *process = hm_program_live_process(tracker->journal->program, GPOINTER_TO_UINT(pid));
        if (process && tracker->journal->now < process->next_check)
            continue;
        uint64_t before = hm_own_cpu_time();
        if (process) {
            found += hm_snapshot_mappings(tracker->journal, tracker->binaries, process->pid,
                                          tracker->has_ever_lost);
            process->next_check = tracker->journal->now + PAUSE_PER_PROCESS * (hm_own_cpu_time() - before);
        }
        g_hash_table_iter_remove(&each);
    }
    return found;
}

static gboolean move_to(void *pid, G_GNUC_UNUSED void *value, void *set)
{
    g_hash_table_add(set, pid);
    return TRUE;
}

void hm_tracker_catch_up(HmTracker *tracker)
{
    uint64_t now = tracker->journal->now;
    if (now >= tracker->next_sweep)
        g_hash_table_foreach_remove(tracker->grown, move_to, tracker->doubted);
    bool is_wanted = tracker->lost || g_hash_table_size(tracker->doubted) ||
                     (g_hash_table_size(tracker->missed) && now >= tracker->next_if_missed);
    if (!is_wanted || now < tracker->next_catch_up)
        return;
    uint64_t before = hm_own_cpu_time(), deadline = hm_now() + LONGEST_CATCH_UP;
    if (tracker->lost)
        doubt_everything(tracker);
    tracker->lost = false;
    size_t found = read_again(tracker, tracker->missed, deadline);
    found += read_again(tracker, tracker->doubted, deadline);
    bool is_behind = g_hash_table_size(tracker->missed);
    tracker->pause = found || is_behind ? SHORTEST_PAUSE : MIN(2 * tracker->pause, LONGEST_PAUSE);
    tracker->next_if_missed = now + tracker->pause;
    tracker->next_catch_up = now + MAX(SHORTEST_PAUSE, PAUSE_PER_CATCH_UP * (hm_own_cpu_time() - before));
}

/* The kernel reports no unmapping, so mappings at ever new addresses would pile up. */
static void check_growth(HmTracker *tracker, uint32_t pid)
{
    HmProcess *process = hm_program_live_process(tracker->journal->program, pid);
    if (!process || !hm_program_keeps_only_the_present(tracker->journal->program) ||
        !hm_is_due_a_sweep(hm_intervals_count(process->mappings), process->checked_mappings))
        return;
    if (!g_hash_table_size(tracker->grown))
        tracker->next_sweep = tracker->journal->now + PAUSE_AFTER_GROWTH;
    g_hash_table_add(tracker->grown, GUINT_TO_POINTER(pid));
}

void hm_tracker_add(HmTracker *tracker, const HmRecord *record)
{
    HmRecord news = *record;
    if (news.type == PERF_RECORD_MMAP2)
        hm_binaries_identify(tracker->binaries, news.pid, &news.mapping);
    HmEventSink sink = hm_journal_sink(tracker->journal);
    hm_emit_news(&sink, &news);
    if (news.type == PERF_RECORD_MMAP2) {
        check_growth(tracker, news.pid);
    } else if (news.type == PERF_RECORD_LOST) {
        tracker->lost = tracker->has_ever_lost = true;
    }
}
