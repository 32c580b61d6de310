#include "engine.h"

#include "bindings.h"

#include <sys/mman.h>

static const size_t slot_strides[] = {
    [SLOTS_PACKED] = sizeof(ProcSlot),
    [SLOTS_LINE64] = sizeof(ProcSlotLine64),
};

static const size_t counter_strides[] = {
    [COUNTERS_PACKED] = sizeof(Counters),
    [COUNTERS_PADDED] = sizeof(PaddedCounters),
};

typedef struct {
    char *base; /* NULL to measure only */
    size_t used;
} Arena;

static void *carve(Arena *arena, size_t size)
{
    void *start = arena->base ? arena->base + arena->used : NULL;
    arena->used += isolated_size(size);
    return start;
}

/* The engine itself takes the start of the mapping. */
static void lay_out(Engine *engine, const EngineConfig *config, char *mapping)
{
    Arena arena = {.base = mapping, .used = isolated_size(sizeof(Engine))};
    unsigned backends = config->backend_count;

    engine->config = *config;
    engine->control = carve(&arena, sizeof(RunControl));

    ProcArray *procs = &engine->procs;
    procs->lock = carve(&arena, sizeof(RwLock));
    procs->completed = carve(&arena, sizeof(Completed));
    procs->list = carve(&arena, slot_list_size(backends));
    procs->slot_stride = slot_strides[config->slot_layout];
    procs->slots = carve(&arena, backends * procs->slot_stride);
    procs->backends = carve(&arena, backends * sizeof(Backend));

    engine->counter_stride = counter_strides[config->counter_layout];
    engine->counters = carve(&arena, backends * engine->counter_stride);

    engine->xids = (XidGenerator){.log = &engine->log, .procs = procs, .table = &engine->table};
    engine->xids.lock = carve(&arena, sizeof(RwLock));
    engine->xids.range = carve(&arena, sizeof(XidRange));

    engine->log.size = config->commit_log_size;
    engine->log.entries = carve(&arena, config->commit_log_size * sizeof(CommitLogEntry));

    engine->table = (Table){.row_count = config->row_count, .log = &engine->log};
    engine->table.rows = carve(&arena, config->row_count * sizeof(Row));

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
    if (!proc_array_init(&engine->procs, config->backend_count, config->latest_completed) ||
        !xid_generator_init(&engine->xids, config->latest_completed)) {
        munmap(mapping, measured.mapping_size);
        return NULL;
    }
    table_load(&engine->table, config->initial_value);
    bindings_declare(engine);
    return engine;
}

void engine_destroy(Engine *engine)
{
    bindings_end(engine);
    munmap(engine, engine->mapping_size);
}
