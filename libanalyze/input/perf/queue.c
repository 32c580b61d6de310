/* Each ring's records come in order, so the queue holds ascending runs and merges them through a heap. */
#include "input/perf/queue.h"

enum {
    LONGEST_RUN = 64 << 10, /* bytes; a run is freed only as a whole */
    CACHE_LINE = 64,
    PREFETCH_FROM = 2 * CACHE_LINE,
    PREFETCH_TO = 4 * CACHE_LINE,
};

typedef struct {
    uint64_t time;
    const HmRecordFormat *format;
    uint64_t size;
    uint8_t bytes[];
} Entry;

typedef struct {
    uint64_t time;   /* of the entry at `at` */
    uint64_t number; /* in order of arrival */
    uint8_t *entries;
    uint32_t at, size;
} Run;

struct HmRecordQueue {
    GArray *heap;    /* Run, the earliest first */
    uint8_t *newest; /* the run that is still growing */
    size_t newest_size;
    uint64_t newest_time;
    uint64_t run_count;
    size_t bytes;
    uint8_t *spent; /* the entries of a finished run, which the last record still points into */
};

static size_t entry_size(size_t record_size)
{
    return sizeof(Entry) + (record_size + 7) / 8 * 8;
}

HmRecordQueue *hm_record_queue_new(void)
{
    HmRecordQueue *queue = g_new0(HmRecordQueue, 1);
    queue->heap = g_array_new(FALSE, FALSE, sizeof(Run));
    queue->newest = g_malloc(LONGEST_RUN + entry_size(UINT16_MAX));
    return queue;
}

void hm_record_queue_free(HmRecordQueue *queue)
{
    if (!queue)
        return;
    for (size_t i = 0; i < queue->heap->len; i++)
        g_free(g_array_index(queue->heap, Run, i).entries);
    g_array_unref(queue->heap);
    g_free(queue->newest);
    g_free(queue->spent);
    g_free(queue);
}

static bool is_before(const Run *a, const Run *b)
{
    return a->time != b->time ? a->time < b->time : a->number < b->number;
}

static void close_run(HmRecordQueue *queue)
{
    if (!queue->newest_size)
        return;
    Run run = {((const Entry *)queue->newest)->time, queue->run_count++,
               g_memdup2(queue->newest, queue->newest_size), 0, queue->newest_size};
    queue->bytes += sizeof run + run.size;
    queue->newest_size = 0;

    size_t at = queue->heap->len;
    Run *heap = (Run *)g_array_set_size(queue->heap, at + 1)->data;
    for (; at && is_before(&run, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = run;
}

void hm_record_queue_add(HmRecordQueue *queue, const HmRecordFormat *format, const void *bytes, size_t size,
                         uint64_t time)
{
    if (time < queue->newest_time || queue->newest_size >= LONGEST_RUN)
        close_run(queue);
    Entry *entry = (Entry *)(queue->newest + queue->newest_size);
    *entry = (Entry){time, format, size};
    memcpy(entry->bytes, bytes, size);
    queue->newest_size += entry_size(size);
    queue->newest_time = time;
}

size_t hm_record_queue_bytes(const HmRecordQueue *queue)
{
    return queue->bytes + queue->newest_size;
}

static void sink_first(Run *heap, size_t count)
{
    for (size_t at = 0, child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &heap[at]))
            break;
        Run later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

bool hm_record_queue_next(HmRecordQueue *queue, uint64_t horizon, HmRecord *record)
{
    if (queue->newest_size)
        close_run(queue);
    Run *run = (Run *)queue->heap->data;
    if (!queue->heap->len || run->time > horizon)
        return false;
    const Entry *entry = (const Entry *)(run->entries + run->at);
    run->at += entry_size(entry->size);
    if (run->at < run->size) {
        /* The processor does not foresee so many runs, read by turns. */
        for (uint32_t ahead = PREFETCH_FROM; ahead < PREFETCH_TO; ahead += CACHE_LINE)
            __builtin_prefetch(run->entries + MIN(run->at + ahead, run->size), 0, 0);
        run->time = ((const Entry *)(run->entries + run->at))->time;
    } else {
        g_free(queue->spent);
        queue->spent = run->entries;
        queue->bytes -= sizeof *run + run->size;
        g_array_remove_index_fast(queue->heap, 0);
    }
    if (!hm_record_decode(entry->format, entry->bytes, entry->size, record))
        record->type = HM_RECORD_MALFORMED;
    record->time = entry->time;
    sink_first(run, queue->heap->len);
    return true;
}
