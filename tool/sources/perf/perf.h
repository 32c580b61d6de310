/* perf_event_open and its rings. Every event here is for one task, in user mode, as an ordinary user may ask.
 */
#pragma once

#include "input/perf/queue.h"
#include "os/architecture.h"
#include "os/clock.h"

/* A disabled event. All such events end their records alike, so they can share a ring. */
struct perf_event_attr hm_perf_attributes(uint32_t type, uint64_t config, uint64_t register_mask);

/* A descriptor, or -1 with errno set. */
int hm_perf_open(struct perf_event_attr *attributes, uint32_t tid, int cpu, int group, unsigned long flags);

typedef struct {
    struct perf_event_mmap_page *page; /* NULL when not mapped */
    size_t size;                       /* of the data, a power of two */
} HmRing;

/* Rounds `size` up to a page. False, with errno set, when it cannot be mapped. */
bool hm_ring_map(HmRing *ring, int fd, size_t size);
void hm_ring_unmap(HmRing *ring);

/* `format` is that of the events that sample into the ring, and must last while the records are queued. */
void hm_ring_drain(HmRing *ring, const HmRecordFormat *format, HmRecordQueue *records);
