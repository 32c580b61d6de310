/* perf_event_open and its rings. Every event here is for one task, in user mode, as an ordinary user may ask.
 */
#pragma once

#include <elf.h>

#include "perf/queue.h"

#if defined(__x86_64__)
#define HM_THIS_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define HM_THIS_MACHINE EM_AARCH64
#elif defined(__powerpc64__)
#define HM_THIS_MACHINE EM_PPC64
#else
#define HM_THIS_MACHINE EM_NONE
#endif

#define HM_MILLISECOND 1000000ULL
#define HM_SECOND (1000 * HM_MILLISECOND)

/* Nanoseconds, by the clock that stamps the records. */
uint64_t hm_now(void);

/* The nanoseconds that this process has run. */
uint64_t hm_own_cpu_time(void);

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
