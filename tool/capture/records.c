#include "capture/records.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/order.h"

struct HmRecords {
    GArray *waiting; /* HmRecord */
};

/* What ends every record but a sample, and follows the address in a sample. */
typedef struct {
    uint32_t pid, tid;
    uint64_t time, id;
    uint32_t cpu, reserved;
} Identity;

typedef struct {
    uint64_t ip;
    Identity identity;
    uint64_t abi;
    uint64_t registers[];
} SampleBody;

typedef struct {
    uint32_t pid, tid;
    uint64_t start, size, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
} MappingBody;

typedef struct {
    uint32_t pid, tid;
    char name[];
} NameBody;

typedef struct {
    uint32_t pid, parent_pid, tid, parent_tid;
} TaskBody;

typedef struct {
    uint64_t id, lost;
} LostBody;

static void clear_record(void *record)
{
    g_free(((HmRecord *)record)->text);
}

HmRecords *hm_records_new(void)
{
    HmRecords *records = g_new(HmRecords, 1);
    records->waiting = g_array_new(FALSE, FALSE, sizeof(HmRecord));
    g_array_set_clear_func(records->waiting, clear_record);
    return records;
}

void hm_records_free(HmRecords *records)
{
    g_array_unref(records->waiting);
    g_free(records);
}

static void parse_sample(const SampleBody *body, const char *end, HmRecord *record)
{
    record->sample.ip = body->ip;
    record->sample.has_registers = body->abi == PERF_SAMPLE_REGS_ABI_64;
    memcpy(&record->sample.registers, body->registers,
           MIN((size_t)(end - (const char *)body->registers), sizeof record->sample.registers));
}

static void parse_mapping(const MappingBody *body, HmRecord *record)
{
    record->text = g_strdup(strcmp(body->path, "//anon") == 0 ? "" : body->path);
    record->mapping = (HmMappingEvent){
        .start = body->start,
        .size = body->size,
        .offset = body->inode ? body->offset : 0,
        .device = makedev(body->major, body->minor),
        .inode = body->inode,
        .flags = (body->protection & PROT_WRITE ? HM_MAPPING_WRITABLE : 0) |
                 (body->protection & PROT_EXEC ? HM_MAPPING_EXECUTABLE : 0) |
                 (body->flags & MAP_SHARED ? HM_MAPPING_SHARED : 0),
        .path = record->text,
    };
}

static void parse_task(const TaskBody *body, HmRecord *record)
{
    record->pid = body->pid;
    record->tid = body->tid;
    record->parent.pid = body->parent_pid;
    record->parent.tid = body->parent_tid;
}

static void parse(const struct perf_event_header *header, void *context)
{
    const void *body = header + 1;
    const char *end = (const char *)header + header->size;
    const Identity *identity = header->type == PERF_RECORD_SAMPLE ? &((const SampleBody *)body)->identity
                                                                  : (const Identity *)end - 1;
    HmRecord record = {.type = header->type,
                       .pid = identity->pid,
                       .tid = identity->tid,
                       .cpu = identity->cpu,
                       .time = identity->time,
                       .event_id = identity->id};
    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        parse_sample(body, end, &record);
        break;
    case PERF_RECORD_MMAP2:
        parse_mapping(body, &record);
        break;
    case PERF_RECORD_COMM:
        /* One thread can name another. */
        record.tid = ((const NameBody *)body)->tid;
        record.text = g_strdup(((const NameBody *)body)->name);
        record.is_exec = header->misc & PERF_RECORD_MISC_COMM_EXEC;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        parse_task(body, &record);
        break;
    case PERF_RECORD_LOST:
        record.lost = ((const LostBody *)body)->lost;
        break;
    default:
        return;
    }
    g_array_append_val(((HmRecords *)context)->waiting, record);
}

void hm_records_take(HmRecords *records, HmRing *ring)
{
    hm_ring_drain(ring, parse, records);
}

static int compare_times(const void *a, const void *b)
{
    return HM_ASCENDING(((const HmRecord *)a)->time, ((const HmRecord *)b)->time);
}

void hm_records_deliver(HmRecords *records, uint64_t horizon, HmRecordVisitor *visit, void *context)
{
    /* GLib's sort is stable, which keeps one ring's records of equal time in order. */
    g_array_sort(records->waiting, compare_times);
    size_t done = 0;
    for (; done < records->waiting->len && g_array_index(records->waiting, HmRecord, done).time <= horizon;
         done++)
        visit(&g_array_index(records->waiting, HmRecord, done), context);
    g_array_remove_range(records->waiting, 0, done);
}
