#include "sources/perf/perf.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

struct perf_event_attr hm_perf_attributes(uint32_t type, uint64_t config, uint64_t register_mask)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = type,
        .config = config,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                       PERF_SAMPLE_CPU | (register_mask ? PERF_SAMPLE_REGS_USER : 0),
        .sample_regs_user = register_mask,
        .sample_id_all = 1,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

int hm_perf_open(struct perf_event_attr *attributes, uint32_t tid, int cpu, int group, unsigned long flags)
{
    return (int)syscall(SYS_perf_event_open, attributes, (pid_t)tid, cpu, group,
                        flags | PERF_FLAG_FD_CLOEXEC);
}

bool hm_ring_map(HmRing *ring, int fd, size_t size)
{
    size = MAX(size, (size_t)getpagesize());
    void *page = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    *ring = (HmRing){page == MAP_FAILED ? NULL : page, size};
    return ring->page != NULL;
}

void hm_ring_unmap(HmRing *ring)
{
    if (ring->page)
        munmap(ring->page, getpagesize() + ring->size);
    ring->page = NULL;
}

void hm_ring_drain(HmRing *ring, const HmRecordFormat *format, HmRecordQueue *records)
{
    const char *data = (const char *)ring->page + getpagesize();
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = ring->page->data_tail; tail < head;) {
        size_t at = tail % ring->size, room = ring->size - at;
        const struct perf_event_header *record = (const void *)(data + at);
        g_autofree char *joined = NULL;
        if (record->size > room) {
            joined = g_malloc(record->size);
            memcpy(joined, record, room);
            memcpy(joined + room, data, record->size - room);
        }
        const void *bytes = joined ? (const void *)joined : record;
        HmRecord decoded;
        if (hm_record_decode(format, bytes, record->size, &decoded) &&
            (decoded.type == PERF_RECORD_SAMPLE || hm_record_is_news(decoded.type)))
            hm_record_queue_add(records, format, bytes, record->size, decoded.time);
        tail += record->size;
    }
    __atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
}
