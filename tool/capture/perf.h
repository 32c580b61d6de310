/* perf_event_open and its rings. Every event here is for one task, in user mode, as an ordinary user may ask.
 */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#define HM_MILLISECOND 1000000ULL
#define HM_SECOND (1000 * HM_MILLISECOND)

/* Nanoseconds, by the clock that stamps the records. */
uint64_t hm_now(void);

/* The nanoseconds that this thread has run. */
uint64_t hm_own_cpu_time(void);

/* A disabled event whose records hm_record_parse can read. */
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

typedef void HmRingVisitor(const struct perf_event_header *record, void *context);
void hm_ring_drain(HmRing *ring, HmRingVisitor *visit, void *context);
