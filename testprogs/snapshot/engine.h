/* All shared state, in one anonymous mapping. Each structure starts on a line of its own. */
#pragma once

#include "counters.h"
#include "xid_generator.h"

typedef enum {
    SLOTS_PACKED,
    SLOTS_LINE64,
} SlotLayout;

typedef enum {
    COUNTERS_PACKED,
    COUNTERS_PADDED,
} CounterLayout;

typedef struct {
    SlotLayout slot_layout;
    CounterLayout counter_layout;
    unsigned backend_count;
    bool processes; /* backends are forked, not threads */
    unsigned row_count;
    int64_t initial_value;
    uint32_t commit_log_size; /* a power of two, at most 2^30 */
    Xid latest_completed;     /* where xids start; at least XID_INITIAL_LOAD */
} EngineConfig;

typedef struct {
    atomic_bool stop;
} RunControl;

/* Constant once created: whatever changes is behind a pointer. */
typedef struct {
    EngineConfig config;
    ProcArray procs;
    XidGenerator xids;
    CommitLog log;
    Table table;
    void *counters;
    size_t counter_stride;
    RunControl *control;
    size_t mapping_size;
} Engine;

/* Returns NULL and sets errno on failure. */
Engine *engine_create(const EngineConfig *config);
void engine_destroy(Engine *engine);

static inline Counters *engine_counters(const Engine *engine, unsigned backend)
{
    return (Counters *)((char *)engine->counters + backend * engine->counter_stride);
}

static inline bool engine_is_stopping(const Engine *engine)
{
    return atomic_load_explicit(&engine->control->stop, memory_order_relaxed);
}
