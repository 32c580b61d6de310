#include "bindings.h"

#include <hitmap/layout.h>

HITMAP_LAYOUT(ProcSlot, xid, xmin, flags, subxid_count);
HITMAP_LAYOUT(ProcSlotAlign16, HITMAP_NESTED(slot, ProcSlot));
HITMAP_LAYOUT(ProcSlotLine64, HITMAP_NESTED(slot, ProcSlot));
HITMAP_LAYOUT(ProcSlotLine128, HITMAP_NESTED(slot, ProcSlot));
HITMAP_LAYOUT(Backend, HITMAP_ARRAY(subxids, ShortXid), ballast);
HITMAP_LAYOUT(GrownBackend, HITMAP_NESTED(backend, Backend), growth);
HITMAP_LAYOUT(MergedBackend, HITMAP_NESTED(slot, ProcSlot), HITMAP_NESTED(backend, Backend));
HITMAP_LAYOUT(MergedGrownBackend, HITMAP_NESTED(slot, ProcSlot), HITMAP_NESTED(grown, GrownBackend));
HITMAP_LAYOUT(SlotList, count, HITMAP_FLEX(numbers, uint32_t));
HITMAP_LAYOUT(Completed, latest_xid, count);
HITMAP_LAYOUT(RwLock, state, guard, sleep_mutex, released);
HITMAP_LAYOUT(XidRange, next, limit);
HITMAP_LAYOUT(CommitLogEntry, status);
HITMAP_LAYOUT(Version, stamp, value);
HITMAP_LAYOUT(Row, write_lock, HITMAP_ARRAY(versions, Version));
HITMAP_LAYOUT(Page, HITMAP_ARRAY(rows, Row));
HITMAP_LAYOUT(PageEntry, lock, buffer);
HITMAP_LAYOUT(BufferDesc, state, page, dirty, next_free);
HITMAP_LAYOUT(Strategy, lock, hand, free_count, first_free, reclaimer_called, users, reclaimer_bell);
HITMAP_LAYOUT(OldSnapshotControl, mutex_current, current_tick, mutex_latest_xmin, latest_xmin, latest_tick,
              mutex_threshold, threshold_xid);
HITMAP_LAYOUT(TimeMapEntry, tick, xmin);
HITMAP_LAYOUT(Tallies, searches, indexes_built, reuses);
HITMAP_LAYOUT(Counters, commits, aborts, snapshots, reads);
HITMAP_LAYOUT(PaddedCounters, HITMAP_NESTED(own, Counters));
HITMAP_LAYOUT(RunControl, stop);
HITMAP_LAYOUT(Engine, config, procs, xids, log, table, old_snapshots, counters, counter_stride, control,
              tallies, mapping_size);

static bool has_separate_backends(const Engine *engine)
{
    return engine->config.slot_layout != SLOTS_MERGED && engine->config.slot_layout != SLOTS_DENSE;
}

static void declare_slots(const Engine *engine)
{
    const ProcArray *procs = &engine->procs;
    unsigned count = engine_slot_count(engine);
    bool grown = engine->config.grown_backends;

    switch (engine->config.slot_layout) {
    case SLOTS_PACKED:
        HITMAP_REGION("slots", ProcSlot, procs->slots, count);
        break;
    case SLOTS_ALIGN16:
        HITMAP_REGION("slots", ProcSlotAlign16, procs->slots, count);
        break;
    case SLOTS_LINE64:
        HITMAP_REGION("slots", ProcSlotLine64, procs->slots, count);
        break;
    case SLOTS_LINE128:
        HITMAP_REGION("slots", ProcSlotLine128, procs->slots, count);
        break;
    case SLOTS_MERGED:
    case SLOTS_DENSE:
        if (grown)
            HITMAP_REGION("slots", MergedGrownBackend, procs->slots, count);
        else
            HITMAP_REGION("slots", MergedBackend, procs->slots, count);
        break;
    }

    if (has_separate_backends(engine) && grown)
        HITMAP_REGION("backends", GrownBackend, procs->backends, count);
    else if (has_separate_backends(engine))
        HITMAP_REGION("backends", Backend, procs->backends, count);

    if (procs->dense.xids) {
        HITMAP_REGION("dense_xids", ShortXid, (void *)procs->dense.xids, count);
        HITMAP_REGION("dense_subxid_counts", uint8_t, (void *)procs->dense.subxid_counts, count);
        HITMAP_REGION("dense_flags", uint8_t, procs->dense.flags, count);
    }
}

static void declare_pool(const Engine *engine)
{
    const BufferPool *pool = &engine->table.pool;
    HITMAP_REGION("strategy", Strategy, pool->strategy, 1);
    HITMAP_REGION("page_table", PageEntry, pool->page_table, engine->table.row_count / ROWS_PER_PAGE);
    HITMAP_REGION("buffers", BufferDesc, pool->buffers, pool->buffer_count);
    HITMAP_REGION("frames", Page, pool->frames, pool->buffer_count);
}

static void declare_old_snapshots(const OldSnapshots *old)
{
    HITMAP_REGION("old_snapshot", OldSnapshotControl, old->control, 1);
    HITMAP_REGION("TimeMapLock", RwLock, old->map_lock.shared, 1);
    HITMAP_REGION("time_map", TimeMapEntry, old->map, TIME_MAP_SIZE);
}

static void declare_counters(const Engine *engine)
{
    switch (engine->config.counter_layout) {
    case COUNTERS_PACKED:
        HITMAP_REGION("counters", Counters, engine->counters, engine->config.backend_count);
        break;
    case COUNTERS_PADDED:
        HITMAP_REGION("counters", PaddedCounters, engine->counters, engine->config.backend_count);
        break;
    }
}

void bindings_declare(const Engine *engine)
{
    const ProcArray *procs = &engine->procs;

    declare_slots(engine);
    declare_counters(engine);
    if (engine->config.buffer_count)
        declare_pool(engine);
    if (engine->config.old_snapshot != OLD_SNAPSHOT_OFF)
        declare_old_snapshots(&engine->old_snapshots);
    HITMAP_REGION("tallies", Tallies, engine->tallies, 1);
    HITMAP_REGION("engine", Engine, engine, 1);
    HITMAP_REGION("control", RunControl, engine->control, 1);
    HITMAP_REGION("ProcArrayLock", RwLock, procs->lock.shared, 1);
    HITMAP_REGION("completed", Completed, procs->completed, 1);
    HITMAP_REGION_BYTES("slot_list", SlotList, procs->list, slot_list_size(engine_slot_count(engine)));
    HITMAP_REGION("XidGenLock", RwLock, engine->xids.lock.shared, 1);
    HITMAP_REGION("xids", XidRange, engine->xids.range, 1);
    HITMAP_REGION("commit_log", CommitLogEntry, engine->log.entries, engine->log.size);
    HITMAP_REGION("rows", Row, engine->table.rows, engine->table.row_count);
}

static void end_regions(const void *const *starts)
{
    for (; *starts; starts++)
        HITMAP_REGION_END(*starts);
}

#define END_REGIONS(...) end_regions((const void *const[]){__VA_ARGS__, NULL})

void bindings_end(const Engine *engine)
{
    const ProcArray *procs = &engine->procs;
    const BufferPool *pool = &engine->table.pool;
    const OldSnapshots *old = &engine->old_snapshots;

    END_REGIONS(procs->slots, engine->counters, engine->tallies, engine, engine->control, procs->lock.shared,
                procs->completed, procs->list, engine->xids.lock.shared, engine->xids.range,
                engine->log.entries, engine->table.rows);
    if (has_separate_backends(engine))
        END_REGIONS(procs->backends);
    if (procs->dense.xids)
        END_REGIONS((void *)procs->dense.xids, (void *)procs->dense.subxid_counts, procs->dense.flags);
    if (pool->buffer_count)
        END_REGIONS(pool->strategy, pool->page_table, pool->buffers, pool->frames);
    if (old->mode != OLD_SNAPSHOT_OFF)
        END_REGIONS(old->control, old->map_lock.shared, old->map);
}
