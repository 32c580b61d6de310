#include "record/snapshot.h"

#include "base/order.h"
#include "input/perf/events.h"
#include "os/procfs.h"

static void add_mapping(HmJournal *journal, HmBinaries *binaries, uint32_t pid, const HmMappingEvent *mapping)
{
    HmEvent event = {.kind = HM_EVENT_MAPPING, .pid = pid, .mapping = *mapping};
    hm_binaries_identify(binaries, pid, &event.mapping);
    hm_journal_add(journal, &event);
}

typedef struct {
    HmProgram *program;
    uint32_t pid;
    GArray *markers; /* HmRegionMarker */
    GArray *others;  /* HmMappingEvent */
    GStringChunk *paths;
    uint64_t end; /* of the last mapping so far */
} Snapshot;

/* All anonymous shared memory has one path. An overlay's files have other numbers in /proc than in records.
 */
static bool shows_other_bytes(const HmMapping *known, const HmMappingEvent *mapping)
{
    return mapping->flags & HM_MAPPING_SHARED &&
           ((known->device == mapping->device && known->inode != mapping->inode) ||
            known->start - known->offset != mapping->start - mapping->offset);
}

/*
 * Whether the recording already has this mapping. If it were recorded again, a report would conclude that its
 * memory had been replaced.
 */
static bool is_known(const HmProcess *process, const HmMappingEvent *mapping)
{
    uint64_t at = mapping->start;
    for (const HmInterval *piece; at < mapping->start + mapping->size; at = piece->end) {
        piece = hm_intervals_from(process->mappings, at);
        const HmMapping *known = piece && piece->start <= at ? piece->value : NULL;
        /* Paths are compared loosely: a file's may gain " (deleted)", and anonymous memory may get a name. */
        if (!known || known->flags != mapping->flags || shows_other_bytes(known, mapping) ||
            (mapping->inode ? !*known->path || !g_str_has_prefix(mapping->path, known->path)
                            : *known->path == '/'))
            return false;
    }
    return true;
}

static void collect_mapping(const HmMappingEvent *mapping, void *context)
{
    Snapshot *snapshot = context;
    HmProgram *program = snapshot->program;
    HmProcess *process = hm_program_process(program, snapshot->pid);
    if (hm_program_keeps_only_the_present(program) && snapshot->end < mapping->start)
        hm_program_unmap(program, process, snapshot->end, mapping->start);
    snapshot->end = MAX(snapshot->end, mapping->start + mapping->size);
    if (is_known(process, mapping))
        return;
    HmRegionMarker marker;
    if (hm_region_marker_parse(mapping->path, &marker))
        g_array_append_val(snapshot->markers, marker);
    HmMappingEvent kept = *mapping;
    kept.path = g_string_chunk_insert(snapshot->paths, mapping->path);
    g_array_append_val(snapshot->others, kept);
}

static int compare_markers(const void *a, const void *b)
{
    return HM_ASCENDING(((const HmRegionMarker *)a)->stamp, ((const HmRegionMarker *)b)->stamp);
}

static size_t record_differences(HmJournal *journal, HmBinaries *binaries, uint32_t pid)
{
    g_autoptr(GArray) markers = g_array_new(FALSE, FALSE, sizeof(HmRegionMarker));
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(HmMappingEvent));
    g_autoptr(GStringChunk) paths = g_string_chunk_new(4096);
    hm_proc_mappings(pid, collect_mapping, &(Snapshot){journal->program, pid, markers, others, paths, 0});

    /* Symbols are looked up in order of loading, so the executable must come first. */
    g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);
    g_autofree char *executable = g_file_read_link(link, NULL);
    for (int later = 0; later <= 1; later++)
        for (size_t i = 0; i < others->len; i++) {
            const HmMappingEvent *mapping = &g_array_index(others, HmMappingEvent, i);
            if ((g_strcmp0(mapping->path, executable) != 0) == later)
                add_mapping(journal, binaries, pid, mapping);
        }

    g_array_sort(markers, compare_markers);
    HmEventSink sink = hm_journal_sink(journal);
    for (size_t i = 0; i < markers->len; i++)
        hm_emit_marker(&sink, pid, &g_array_index(markers, HmRegionMarker, i));
    HmProcess *process = hm_program_live_process(journal->program, pid);
    if (process)
        process->checked_mappings = hm_intervals_count(process->mappings);
    return others->len;
}

/* The addresses of the regions that the process's markers declare, as a set. */
static HmMap *marked_regions(const HmProcess *process)
{
    HmMap *addresses = hm_map_new(1, NULL);
    HmRegionMarker marker;
    for (const HmInterval *piece = process ? hm_intervals_from(process->mappings, 0) : NULL; piece;
         piece = hm_intervals_from(process->mappings, piece->end))
        if (hm_region_marker_parse(((const HmMapping *)piece->value)->path, &marker) && !marker.end)
            hm_map_get(addresses, (HmKey){0, marker.address});
    return addresses;
}

/*
 * The mapping that marks a region's end exists only for a moment, so /proc will not show it. But the mapping
 * that marks its beginning disappears at the same time, which reveals an end that was missed.
 */
size_t hm_snapshot_mappings(HmJournal *journal, HmBinaries *binaries, uint32_t pid, bool missed_ends)
{
    const HmProgram *program = journal->program;
    g_autoptr(HmMap) before = marked_regions(missed_ends ? hm_program_live_process(program, pid) : NULL);
    size_t found = record_differences(journal, binaries, pid);
    g_autoptr(HmMap) after =
        marked_regions(hm_map_size(before) ? hm_program_live_process(program, pid) : NULL);
    HmEventSink sink = hm_journal_sink(journal);
    for (size_t i = 0; i < hm_map_size(before); i++)
        if (!hm_map_find(after, hm_map_key(before, i)))
            hm_emit_marker(&sink, pid, &(HmRegionMarker){.end = true, .address = hm_map_key(before, i).low});
    return found;
}
