/* The modelled machine, and what is counted on it. docs/model.md defines each count. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "events/trace_words.h"

enum {
    HM_MOST_CORES = HM_MODEL_THREADS + 1,
    HM_MOST_SOCKETS = 64,
};

/* Threads take the cores in order of creation, and cores are dealt to the sockets in turn. */
typedef struct {
    uint32_t cores; /* 0 for one for each thread */
    uint32_t sockets;
} HmMachine;

typedef enum {
    HM_MISS_NONE,
    HM_MISS_FIRST_TOUCH, /* no core has the line */
    HM_MISS_CLEAN,       /* a read of a line that others hold unchanged, and keep */
    /* These two are the transfers. */
    HM_MISS_MODIFIED,     /* a HITM */
    HM_MISS_INVALIDATING, /* a write to a line that others hold unchanged */
    HM_MISS_KINDS,
} HmMissKind;

typedef struct {
    uint8_t kind; /* HmMissKind */
    bool remote;  /* it needs another socket */
    uint16_t invalidated, invalidated_remotely;
} HmMiss;

static inline bool hm_is_transfer(HmMiss miss)
{
    return miss.kind >= HM_MISS_MODIFIED;
}

/* Starts as zeros. */
typedef struct {
    uint64_t loads, stores, silent_stores; /* an atomic update is a load and a store */
    uint64_t misses[HM_MISS_KINDS][2];     /* local, then remote */
    uint64_t invalidations[2];             /* copies; likewise */
    uint64_t transfers_true;
    uint64_t transfers_queued; /* false ones that a split would not end, but spread over several lines */
    uint64_t transfers_joined; /* true ones that only moved the line between fields that belong together */
    uint64_t hidden_cycles;    /* of the misses' latencies, by their overlapping */
} HmCoherence;

static inline void hm_coherence_count(HmCoherence *counts, HmMiss miss)
{
    counts->misses[miss.kind][miss.remote]++;
    counts->invalidations[0] += miss.invalidated - miss.invalidated_remotely;
    counts->invalidations[1] += miss.invalidated_remotely;
}

static inline uint64_t hm_coherence_misses(const HmCoherence *counts, HmMissKind kind)
{
    return counts->misses[kind][0] + counts->misses[kind][1];
}

static inline uint64_t hm_coherence_transfers_by(const HmCoherence *counts, bool remote)
{
    return counts->misses[HM_MISS_MODIFIED][remote] + counts->misses[HM_MISS_INVALIDATING][remote];
}

static inline uint64_t hm_coherence_transfers(const HmCoherence *counts)
{
    return hm_coherence_transfers_by(counts, false) + hm_coherence_transfers_by(counts, true);
}

static inline uint64_t hm_coherence_transfers_false(const HmCoherence *counts)
{
    return hm_coherence_transfers(counts) - counts->transfers_true;
}

static inline uint64_t hm_coherence_invalidations(const HmCoherence *counts)
{
    return counts->invalidations[false] + counts->invalidations[true];
}

/* Both are estimates, from the latency table. */
uint32_t hm_miss_cycles(HmMiss miss);
uint64_t hm_coherence_stall_cycles(const HmCoherence *counts);
