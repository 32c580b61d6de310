#include "capture/tracker.h"

#include <string.h>

#include "base/order.h"
#include "capture/perf.h"
#include "capture/procfs.h"
#include "perf/events.h"

/* Reading a process's mappings holds up its own mmap calls, so the pause grows while it finds nothing new. */
#define SHORTEST_PAUSE (100 * HM_MILLISECOND)
#define LONGEST_PAUSE (10 * HM_SECOND)

struct HmTracker {
    HmJournal *journal;
    HmBinaries *binaries;
    GHashTable *stale; /* a set of pids */
    uint64_t next_catch_up, pause;
};

HmTracker *hm_tracker_new(HmJournal *journal, HmBinaries *binaries)
{
    HmTracker *tracker = g_new(HmTracker, 1);
    *tracker = (HmTracker){journal, binaries, g_hash_table_new(NULL, NULL), 0, SHORTEST_PAUSE};
    return tracker;
}

void hm_tracker_free(HmTracker *tracker)
{
    g_hash_table_unref(tracker->stale);
    g_free(tracker);
}

static void add_mapping(HmTracker *tracker, uint32_t pid, const HmMappingEvent *mapping)
{
    HmEvent event = {.kind = HM_EVENT_MAPPING, .pid = pid, .mapping = *mapping};
    hm_binaries_identify(tracker->binaries, pid, &event.mapping);
    hm_journal_add(tracker->journal, &event);
}

typedef struct {
    HmTracker *tracker;
    uint32_t pid;
    GArray *markers; /* HmRegionMarker */
    GArray *others;  /* HmMappingEvent, with kept paths */
} Snapshot;

/* Recording a mapping again would read as its memory having been replaced. */
static bool is_known(const HmProcess *process, const HmMappingEvent *mapping)
{
    uint64_t at = mapping->start;
    for (const HmInterval *piece; at < mapping->start + mapping->size; at = piece->end) {
        piece = hm_intervals_from(process->mappings, at);
        const HmMapping *known = piece && piece->start <= at ? piece->value : NULL;
        /* A file gains " (deleted)", and anonymous memory can be given a name. */
        if (!known || known->flags != mapping->flags ||
            (mapping->inode ? !*known->path || !g_str_has_prefix(mapping->path, known->path)
                            : *known->path == '/'))
            return false;
    }
    return true;
}

static void collect_mapping(const HmMappingEvent *mapping, void *context)
{
    Snapshot *snapshot = context;
    HmProgram *program = snapshot->tracker->journal->program;
    if (is_known(hm_program_process(program, snapshot->pid), mapping))
        return;
    HmRegionMarker marker;
    if (hm_region_marker_parse(mapping->path, &marker))
        g_array_append_val(snapshot->markers, marker);
    HmMappingEvent kept = *mapping;
    kept.path = hm_catalog_keep(hm_program_catalog(program), mapping->path);
    g_array_append_val(snapshot->others, kept);
}

static int compare_markers(const void *a, const void *b)
{
    return HM_ASCENDING(((const HmRegionMarker *)a)->stamp, ((const HmRegionMarker *)b)->stamp);
}

/* Returns how many mappings were new. */
static size_t read_mappings(HmTracker *tracker, uint32_t pid)
{
    g_autoptr(GArray) markers = g_array_new(FALSE, FALSE, sizeof(HmRegionMarker));
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(HmMappingEvent));
    hm_proc_mappings(pid, collect_mapping, &(Snapshot){tracker, pid, markers, others});

    /* Symbols are looked up in order of loading, so the executable must come first. */
    g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);
    g_autofree char *executable = g_file_read_link(link, NULL);
    for (int later = 0; later <= 1; later++)
        for (size_t i = 0; i < others->len; i++) {
            const HmMappingEvent *mapping = &g_array_index(others, HmMappingEvent, i);
            if ((g_strcmp0(mapping->path, executable) != 0) == later)
                add_mapping(tracker, pid, mapping);
        }

    g_array_sort(markers, compare_markers);
    HmEventSink sink = hm_journal_sink(tracker->journal);
    for (size_t i = 0; i < markers->len; i++)
        hm_emit_marker(&sink, pid, &g_array_index(markers, HmRegionMarker, i));
    return others->len;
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
    read_mappings(tracker, pid);
}

void hm_tracker_missed(HmTracker *tracker, uint32_t pid)
{
    g_hash_table_add(tracker->stale, GUINT_TO_POINTER(pid));
}

void hm_tracker_catch_up(HmTracker *tracker)
{
    if (!g_hash_table_size(tracker->stale) || tracker->journal->now < tracker->next_catch_up)
        return;
    size_t found = 0;
    g_autoptr(GList) pids = g_hash_table_get_keys(tracker->stale);
    for (const GList *pid = pids; pid; pid = pid->next)
        if (hm_program_live_process(tracker->journal->program, GPOINTER_TO_UINT(pid->data)))
            found += read_mappings(tracker, GPOINTER_TO_UINT(pid->data));
    g_hash_table_remove_all(tracker->stale);
    tracker->pause = found ? SHORTEST_PAUSE : MIN(2 * tracker->pause, LONGEST_PAUSE);
    tracker->next_catch_up = tracker->journal->now + tracker->pause;
}

static void miss_everything(HmTracker *tracker)
{
    g_autoptr(GList) processes = hm_program_processes(tracker->journal->program);
    for (const GList *process = processes; process; process = process->next)
        hm_tracker_missed(tracker, ((const HmProcess *)process->data)->pid);
}

void hm_tracker_add(HmTracker *tracker, const HmRecord *record)
{
    HmRecord news = *record;
    if (news.type == PERF_RECORD_MMAP2)
        hm_binaries_identify(tracker->binaries, news.pid, &news.mapping);
    else if (news.type == PERF_RECORD_LOST)
        miss_everything(tracker);
    HmEventSink sink = hm_journal_sink(tracker->journal);
    hm_emit_news(&sink, &news);
}
