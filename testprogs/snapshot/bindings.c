#include "bindings.h"

#include <hitmap/layout.h>

HITMAP_LAYOUT(ProcSlot, xid, xmin, flags, subxid_count);
HITMAP_LAYOUT(ProcSlotLine64, HITMAP_NESTED(slot, ProcSlot));
HITMAP_LAYOUT(Backend, HITMAP_ARRAY(subxids, ShortXid), ballast);
HITMAP_LAYOUT(SlotList, count, HITMAP_FLEX(numbers, uint32_t));
HITMAP_LAYOUT(Completed, latest_xid);
HITMAP_LAYOUT(RwLock, state, sleep_mutex, released);
HITMAP_LAYOUT(XidRange, next, limit);
HITMAP_LAYOUT(CommitLogEntry, status);
HITMAP_LAYOUT(Version, stamp, value);
HITMAP_LAYOUT(Row, write_lock, HITMAP_ARRAY(versions, Version));
HITMAP_LAYOUT(Counters, commits, aborts, snapshots, reads);
HITMAP_LAYOUT(PaddedCounters, HITMAP_NESTED(own, Counters));
HITMAP_LAYOUT(RunControl, stop);
HITMAP_LAYOUT(Engine, config, procs, xids, log, table, counters, counter_stride, control, mapping_size);

static void declare_slots(const Engine *engine)
{
    switch (engine->config.slot_layout) {
    case SLOTS_PACKED:
        HITMAP_REGION("slots", ProcSlot, engine->procs.slots, engine->config.backend_count);
        break;
    case SLOTS_LINE64:
        HITMAP_REGION("slots", ProcSlotLine64, engine->procs.slots, engine->config.backend_count);
        break;
    }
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
    unsigned backends = engine->config.backend_count;

    declare_slots(engine);
    declare_counters(engine);
    HITMAP_REGION("engine", Engine, engine, 1);
    HITMAP_REGION("control", RunControl, engine->control, 1);
    HITMAP_REGION("ProcArrayLock", RwLock, procs->lock, 1);
    HITMAP_REGION("completed", Completed, procs->completed, 1);
    HITMAP_REGION_BYTES("slot_list", SlotList, procs->list, slot_list_size(backends));
    HITMAP_REGION("backends", Backend, procs->backends, backends);
    HITMAP_REGION("XidGenLock", RwLock, engine->xids.lock, 1);
    HITMAP_REGION("xids", XidRange, engine->xids.range, 1);
    HITMAP_REGION("commit_log", CommitLogEntry, engine->log.entries, engine->log.size);
    HITMAP_REGION("rows", Row, engine->table.rows, engine->table.row_count);
}

void bindings_end(const Engine *engine)
{
    const ProcArray *procs = &engine->procs;
    const void *starts[] = {
        procs->slots,        engine->counters,   engine,          engine->control,   procs->lock,
        procs->completed,    procs->list,        procs->backends, engine->xids.lock, engine->xids.range,
        engine->log.entries, engine->table.rows,
    };
    for (size_t i = 0; i < sizeof(starts) / sizeof(starts[0]); i++)
        HITMAP_REGION_END(starts[i]);
}
