/* All shared state, in one anonymous mapping. Each structure starts on a line of its own. */
#pragma once

#include "counters.h"
#include "old_snapshot.h"
#include "xid_generator.h"

typedef enum {
    COUNTERS_PACKED,
    COUNTERS_PADDED,
} CounterLayout;

typedef struct {
    SlotLayout slot_layout;
    unsigned slot_offset; /* bytes from a line boundary to the array that a scan reads; a multiple of 4 */
    bool grown_backends;
    bool reuses_snapshots;
    bool skips_redundant_clear;
    CounterLayout counter_layout;
    LockKind lock_kind;
    OldSnapshotMode old_snapshot;
    unsigned old_snapshot_milliseconds; /* above 0 unless that is off */
    unsigned buffer_count;              /* 0 for no pool */
    Eviction eviction;
    XidLookup xid_lookup;
    unsigned idle_count; /* connections that take the slots after the backends', and run nothing */
    unsigned backend_count;
    bool processes;     /* backends are forked, not threads */
    unsigned row_count; /* a multiple of ROWS_PER_PAGE */
    int64_t initial_value;
    uint32_t commit_log_size; /* a power of two, at most 2^30 */
    Xid latest_completed;     /* where xids start; at least XID_INITIAL_LOAD */
} EngineConfig;

typedef struct {
    atomic_bool stop;
} RunControl;

/* Backends add their private tallies when they disconnect. */
typedef struct {
    _Atomic uint64_t searches, indexes_built, reuses;
} Tallies;

/* Constant once created: whatever changes is behind a pointer. */
typedef struct {
    EngineConfig config;
    ProcArray procs;
    XidGenerator xids;
    CommitLog log;
    Table table;
    OldSnapshots old_snapshots;
    void *counters;
    size_t counter_stride;
    RunControl *control;
    Tallies *tallies;
    size_t mapping_size;
} Engine;

/* Returns NULL and sets errno on failure. */
Engine *engine_create(const EngineConfig *config);
void engine_destroy(Engine *engine);

static inline unsigned engine_slot_count(const Engine *engine)
{
    return engine->config.backend_count + engine->config.idle_count;
}

static inline Counters *engine_counters(const Engine *engine, unsigned backend)
{
    return (Counters *)((char *)engine->counters + backend * engine->counter_stride);
}

static inline bool engine_is_stopping(const Engine *engine)
{
    return atomic_load_explicit(&engine->control->stop, memory_order_relaxed);
}
