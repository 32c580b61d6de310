#include "engine.h"

#include "bindings.h"

#include <sys/mman.h>

/* Without, and with, grown backends. */
static const size_t slot_strides[][2] = {
    [SLOTS_PACKED] = {sizeof(ProcSlot), sizeof(ProcSlot)},
    [SLOTS_ALIGN16] = {sizeof(ProcSlotAlign16), sizeof(ProcSlotAlign16)},
    [SLOTS_LINE64] = {sizeof(ProcSlotLine64), sizeof(ProcSlotLine64)},
    [SLOTS_LINE128] = {sizeof(ProcSlotLine128), sizeof(ProcSlotLine128)},
    [SLOTS_MERGED] = {sizeof(MergedBackend), sizeof(MergedGrownBackend)},
    [SLOTS_DENSE] = {sizeof(MergedBackend), sizeof(MergedGrownBackend)},
};

static const size_t counter_strides[] = {
    [COUNTERS_PACKED] = sizeof(Counters),
    [COUNTERS_PADDED] = sizeof(PaddedCounters),
};

typedef struct {
    char *base; /* NULL to measure only */
    size_t used;
} Arena;

static void *carve_at(Arena *arena, size_t offset, size_t size)
{
    void *start = arena->base ? arena->base + arena->used + offset : NULL;
    arena->used += isolated_size(offset + size);
    return start;
}

static void *carve(Arena *arena, size_t size)
{
    return carve_at(arena, 0, size);
}

static Lock carve_lock(Arena *arena, const EngineConfig *config)
{
    return (Lock){carve(arena, sizeof(RwLock)), config->lock_kind};
}

static void lay_out_proc_array(ProcArray *procs, const EngineConfig *config, unsigned count, Arena *arena)
{
    bool dense = config->slot_layout == SLOTS_DENSE;
    *procs = (ProcArray){.reuses_snapshots = config->reuses_snapshots};
    procs->lock = carve_lock(arena, config);
    procs->completed = carve(arena, sizeof(Completed));
    procs->list = carve(arena, slot_list_size(count));
    procs->slot_stride = slot_strides[config->slot_layout][config->grown_backends];
    procs->slots = carve_at(arena, dense ? 0 : config->slot_offset, count * procs->slot_stride);

    if (dense || config->slot_layout == SLOTS_MERGED) {
        procs->backend_stride = procs->slot_stride;
        procs->backends = procs->slots ? procs->slots + offsetof(MergedBackend, backend) : NULL;
    } else {
        procs->backend_stride = config->grown_backends ? sizeof(GrownBackend) : sizeof(Backend);
        procs->backends = carve(arena, count * procs->backend_stride);
    }
    if (dense) {
        procs->dense.xids = carve_at(arena, config->slot_offset, count * sizeof(ShortXid));
        procs->dense.subxid_counts = carve(arena, count);
        procs->dense.flags = carve(arena, count);
    }
}

static void lay_out_pool(Table *table, const EngineConfig *config, Arena *arena)
{
    BufferPool *pool = &table->pool;
    *pool = (BufferPool){config->buffer_count, config->eviction, .storage = (Page *)table->rows};
    pool->strategy = carve(arena, sizeof(Strategy));
    pool->page_table = carve(arena, config->row_count / ROWS_PER_PAGE * sizeof(PageEntry));
    pool->buffers = carve(arena, config->buffer_count * sizeof(BufferDesc));
    pool->frames = carve(arena, config->buffer_count * sizeof(Page));
}

static void lay_out_old_snapshots(OldSnapshots *old, const EngineConfig *config, Arena *arena)
{
    old->mode = config->old_snapshot;
    old->tick_nanoseconds = config->old_snapshot_milliseconds * UINT64_C(1000000) / TICKS_PER_THRESHOLD;
    old->control = carve(arena, sizeof(OldSnapshotControl));
    old->map_lock = carve_lock(arena, config);
    old->map = carve(arena, TIME_MAP_SIZE * sizeof(TimeMapEntry));
}

/* The engine itself takes the start of the mapping. */
static void lay_out(Engine *engine, const EngineConfig *config, char *mapping)
{
    Arena arena = {.base = mapping, .used = isolated_size(sizeof(Engine))};
    unsigned backends = config->backend_count;

    engine->config = *config;
    engine->control = carve(&arena, sizeof(RunControl));

    ProcArray *procs = &engine->procs;
    lay_out_proc_array(procs, config, engine_slot_count(engine), &arena);

    engine->counter_stride = counter_strides[config->counter_layout];
    engine->counters = carve(&arena, backends * engine->counter_stride);

    engine->xids = (XidGenerator){.log = &engine->log, .procs = procs, .table = &engine->table};
    engine->xids.lock = carve_lock(&arena, config);
    engine->xids.range = carve(&arena, sizeof(XidRange));

    engine->log.size = config->commit_log_size;
    engine->log.entries = carve(&arena, config->commit_log_size * sizeof(CommitLogEntry));

    engine->table = (Table){.row_count = config->row_count, .log = &engine->log};
    engine->table.rows = carve(&arena, config->row_count * sizeof(Row));
    if (config->buffer_count)
        lay_out_pool(&engine->table, config, &arena);

    lay_out_old_snapshots(&engine->old_snapshots, config, &arena);
    engine->tallies = carve(&arena, sizeof(Tallies));
    engine->mapping_size = arena.used;
}

Engine *engine_create(const EngineConfig *config)
{
    Engine measured;
    lay_out(&measured, config, NULL);

    int flags = MAP_ANONYMOUS | (config->processes ? MAP_SHARED : MAP_PRIVATE);
    void *mapping = mmap(NULL, measured.mapping_size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;

    Engine *engine = mapping;
    lay_out(engine, config, mapping);
    if (!proc_array_init(&engine->procs, engine_slot_count(engine), config->latest_completed) ||
        !rwlock_init(engine->old_snapshots.map_lock.shared) ||
        (config->buffer_count && !buffer_pool_init(&engine->table.pool)) ||
        !xid_generator_init(&engine->xids, config->latest_completed)) {
        munmap(mapping, measured.mapping_size);
        return NULL;
    }
    for (unsigned slot = config->backend_count; slot < engine_slot_count(engine); slot++)
        proc_array_set_connected(&engine->procs, slot, true);
    table_load(&engine->table, config->initial_value);
    bindings_declare(engine);
    return engine;
}

void engine_destroy(Engine *engine)
{
    bindings_end(engine);
    munmap(engine, engine->mapping_size);
}
