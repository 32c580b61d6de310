#include "coherence/scans.h"

#include <string.h>

#include "base/order.h"
#include "base/text.h"
#include "program/scope.h"

enum {
    MOST_ARRAYS = 64,
    SHORTEST_SCAN = 4, /* or the whole of a shorter array */
    RECENT_LINES = 4,  /* an element's fields may be read in any order, and may have been split off */
};

/* Where a core has got to. */
typedef struct {
    const HmActor *actor;
    uint64_t start;   /* the array's address in its process */
    uint64_t element; /* the offset of the one that it read last */
    uint32_t elements, lines;
    uint32_t recent[RECENT_LINES]; /* numbers plus one */
} Cursor;

typedef struct {
    HmPlace place;
    uint64_t size, stride;
    HmArrayScans total;
    Cursor *cursors; /* by core */
} Array;

struct HmScans {
    HmProfile *profile;
    size_t count;
    Array arrays[MOST_ARRAYS];
};

HmScans *hm_scans_new(HmProfile *profile)
{
    HmScans *scans = g_new0(HmScans, 1);
    scans->profile = profile;
    return scans;
}

void hm_scans_free(HmScans *scans)
{
    for (size_t i = 0; i < scans->count; i++)
        g_free(scans->arrays[i].cursors);
    g_free(scans);
}

static uint8_t array_within(const HmScans *scans, HmPlace start, uint64_t size)
{
    for (size_t i = 0; i < scans->count; i++) {
        const Array *array = &scans->arrays[i];
        if (array->place.memory == start.memory && array->place.offset < start.offset + size &&
            start.offset < array->place.offset + array->size)
            return i + 1;
    }
    return 0;
}

uint8_t hm_scans_array_near(const HmScans *scans, const HmProcess *process, uint64_t address)
{
    if (!scans->count)
        return 0;
    uint32_t size = scans->profile->line_size;
    HmPlace place = hm_process_place(process, address);
    return array_within(scans, place, 1)
               ?: array_within(scans, (HmPlace){place.memory, place.offset & -(uint64_t)size}, size);
}

/* Without a table, a symbol is taken for an array of what is accessed in it. */
static Array array_around(const HmScans *scans, const HmProgram *program, HmProcess *process,
                          uint64_t address, uint64_t size)
{
    GStringChunk *strings = scans->profile->strings;
    HmObject object;
    HmSymbol symbol;
    bool bound = hm_scope_object_at(program, process, address, &object);
    if (bound && object.count > 1)
        return (Array){hm_process_place(process, object.address),
                       object.count * object.element_size,
                       object.element_size,
                       {.array = hm_keep(strings, object.name)},
                       NULL};
    if (!bound && !hm_scope_symbol_at(process, address, &symbol))
        return (Array){0};
    HmName name = hm_name_data(program, process, address, 0, strings);
    if (name.array)
        return (Array){hm_process_place(process, name.array_address),
                       name.length * name.stride,
                       name.stride,
                       {.array = name.array},
                       NULL};
    bool is_long = !bound && name.object_size >= SHORTEST_SCAN * size;
    return (Array){hm_process_place(process, name.object_address),
                   is_long ? name.object_size : 0,
                   size,
                   {.array = name.object},
                   NULL};
}

void hm_scans_consider(const HmBatch *batch, const HmTraced *access, uint64_t address, void *context)
{
    HmScans *scans = context;
    HmProcess *process = access->actor->process;
    if (scans->count == MOST_ARRAYS || array_within(scans, hm_process_place(process, address), 1))
        return;
    Array array = array_around(scans, batch->program, process, address, access->size);
    if (array.size && array.stride) {
        array.cursors = g_new0(Cursor, HM_MOST_CORES);
        scans->arrays[scans->count++] = array;
    }
}

static void end_scan(Array *array, Cursor *cursor)
{
    if (cursor->elements >= SHORTEST_SCAN || cursor->elements * array->stride >= array->size) {
        array->total.scans++;
        array->total.elements += cursor->elements;
        array->total.lines += cursor->lines;
    }
    *cursor = (Cursor){.actor = cursor->actor, .start = cursor->start};
}

void hm_scans_read(HmScans *scans, uint8_t number, const HmActor *actor, uint64_t address, uint32_t line)
{
    Array *array = &scans->arrays[number - 1];
    Cursor *cursor = &array->cursors[actor->core.number];
    if (G_UNLIKELY(cursor->actor != actor)) {
        end_scan(array, cursor);
        cursor->actor = actor;
        cursor->start = address - (hm_process_place(actor->process, address).offset - array->place.offset);
    }
    uint64_t offset = address - cursor->start, onward = offset - cursor->element;
    if (offset >= array->size)
        return;
    if (!cursor->elements || onward >= 2 * array->stride) {
        end_scan(array, cursor);
        cursor->element = offset - offset % array->stride;
        cursor->elements = 1;
    } else if (onward >= array->stride) {
        cursor->element += array->stride;
        cursor->elements++;
    }
    bool is_new = true;
    for (size_t i = 0; i < RECENT_LINES; i++)
        is_new &= cursor->recent[i] != line + 1;
    if (is_new)
        cursor->recent[cursor->lines++ % RECENT_LINES] = line + 1;
}

static int compare_scans(const void *left, const void *right)
{
    const HmArrayScans *a = left, *b = right;
    return HM_DESCENDING(a->lines, b->lines) ?: strcmp(a->array, b->array) ?: HM_DESCENDING(a->scans, b->scans);
}

void hm_scans_finish(HmScans *scans)
{
    GArray *totals = scans->profile->model->scans;
    for (Array *array = scans->arrays; array < scans->arrays + scans->count; array++) {
        for (size_t core = 0; core < HM_MOST_CORES; core++)
            if (array->cursors[core].actor)
                end_scan(array, &array->cursors[core]);
        if (array->total.scans)
            g_array_append_val(totals, array->total);
    }
    g_array_sort(totals, compare_scans);
}
