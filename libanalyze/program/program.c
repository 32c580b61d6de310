#include "program/program.h"

#include <string.h>

#include "base/error.h"

#define KERNEL_MEMORY UINT32_MAX

typedef struct {
    bool found;
    uint64_t rivals[2]; /* two addresses that fit it in one process */
} PlacementState;

enum {
    RECENT_THREADS = 256
};

struct HmProgram {
    HmCatalog *catalog;
    HmHeap *heap;
    GHashTable *processes;    /* pid to HmProcess */
    GHashTable *live_threads; /* tid to HmThread */
    GPtrArray *threads;       /* HmThread, by index */
    HmMap *shared_memories;   /* device and inode to the memory's number */
    GHashTable *regions;      /* memory to HmIntervals */
    uint32_t memory_count, region_count;
    size_t inherited_mappings;
    const GArray *placements;
    PlacementState *placement_states;
    uint32_t version;
    HmProcess *recent_process;                /* a live one, or NULL */
    HmThread *recent_threads[RECENT_THREADS]; /* some live ones, by the last bits of their tids */
};

static void free_process(void *data)
{
    HmProcess *process = data;
    hm_intervals_free(process->mappings);
    hm_intervals_free(process->objects);
    hm_intervals_free(process->blocks);
    g_array_unref(process->loads);
    g_array_unref(process->pointees);
    g_array_unref(process->placed);
    g_ptr_array_unref(process->threads);
    g_free(process);
}

HmProgram *hm_program_new(void)
{
    HmProgram *program = g_new(HmProgram, 1);
    *program = (HmProgram){
        .catalog = hm_catalog_new(),
        .processes = g_hash_table_new_full(NULL, NULL, NULL, free_process),
        .live_threads = g_hash_table_new(NULL, NULL),
        .threads = g_ptr_array_new_with_free_func(g_free),
        .shared_memories = hm_map_new(sizeof(uint32_t), NULL),
        .regions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)hm_intervals_free),
    };
    program->heap = hm_heap_new(program->catalog);
    return program;
}

void hm_program_free(HmProgram *program)
{
    if (!program)
        return;
    g_hash_table_unref(program->processes);
    g_hash_table_unref(program->live_threads);
    g_ptr_array_unref(program->threads);
    hm_map_free(program->shared_memories);
    g_hash_table_unref(program->regions);
    hm_heap_free(program->heap);
    hm_catalog_free(program->catalog);
    g_free(program->placement_states);
    g_free(program);
}

size_t hm_program_inherited_mappings(const HmProgram *program)
{
    return program->inherited_mappings;
}

uint32_t hm_program_version(const HmProgram *program)
{
    return program->version;
}

HmCatalog *hm_program_catalog(const HmProgram *program)
{
    return program->catalog;
}

HmHeap *hm_program_heap(const HmProgram *program)
{
    return program->heap;
}

HmProcess *hm_program_live_process(const HmProgram *program, uint32_t pid)
{
    if (program->recent_process && program->recent_process->pid == pid)
        return program->recent_process;
    return g_hash_table_lookup(program->processes, GUINT_TO_POINTER(pid));
}

GList *hm_program_processes(const HmProgram *program)
{
    return g_hash_table_get_values(program->processes);
}

static HmThread *live_thread(const HmProgram *program, uint32_t tid)
{
    return g_hash_table_lookup(program->live_threads, GUINT_TO_POINTER(tid));
}

const HmThread *hm_program_live_thread(const HmProgram *program, uint32_t tid)
{
    return live_thread(program, tid);
}

uint32_t hm_program_thread_count(const HmProgram *program)
{
    return program->threads->len;
}

const HmThread *hm_program_thread_by_index(const HmProgram *program, uint32_t index)
{
    return program->threads->pdata[index];
}

static HmIntervals *regions_of(const HmProgram *program, uint32_t memory)
{
    return program->region_count ? g_hash_table_lookup(program->regions, GUINT_TO_POINTER(memory)) : NULL;
}

const HmIntervals *hm_program_regions(const HmProgram *program, uint32_t memory)
{
    return regions_of(program, memory);
}

static void forget_thread(HmProgram *program, uint32_t tid)
{
    g_hash_table_remove(program->live_threads, GUINT_TO_POINTER(tid));
    program->recent_threads[tid % RECENT_THREADS] = NULL;
}

static void end_process(HmProgram *program, uint32_t pid)
{
    HmProcess *process = hm_program_live_process(program, pid);
    if (!process)
        return;
    for (size_t i = 0; i < process->threads->len; i++)
        forget_thread(program, ((HmThread *)process->threads->pdata[i])->tid);
    program->inherited_mappings -= process->inherited_mappings;
    g_hash_table_remove(program->regions, GUINT_TO_POINTER(process->memory));
    g_hash_table_remove(program->processes, GUINT_TO_POINTER(pid));
    program->recent_process = NULL;
}

/* Replaces any process with that pid. A forked one starts as a copy of `parent`. */
static HmProcess *start_process(HmProgram *program, uint32_t pid, const HmProcess *parent)
{
    end_process(program, pid);
    HmProcess *process = g_new(HmProcess, 1);
    *process = (HmProcess){
        .pid = pid,
        .memory = ++program->memory_count,
        .mappings = parent ? hm_intervals_copy(parent->mappings) : hm_intervals_new(NULL),
        .loads = parent ? g_array_copy(parent->loads) : g_array_new(FALSE, FALSE, sizeof(HmLoad)),
        .pointees = parent ? g_array_copy(parent->pointees) : g_array_new(FALSE, FALSE, sizeof(HmPointee)),
        .placed = parent ? g_array_copy(parent->placed) : g_array_new(FALSE, FALSE, sizeof(HmPlaced)),
        .threads = g_ptr_array_new(),
    };
    const HmIntervals *regions = parent ? regions_of(program, parent->memory) : NULL;
    process->inherited_mappings = hm_intervals_count(process->mappings) + process->loads->len +
                                  (regions ? hm_intervals_count(regions) : 0);
    program->inherited_mappings += process->inherited_mappings;
    if (regions)
        g_hash_table_insert(program->regions, GUINT_TO_POINTER(process->memory), hm_intervals_copy(regions));
    g_hash_table_insert(program->processes, GUINT_TO_POINTER(pid), process);
    return process;
}

HmProcess *hm_program_process(HmProgram *program, uint32_t pid)
{
    return hm_program_live_process(program, pid) ?: start_process(program, pid, NULL);
}

static void end_thread(HmProgram *program, uint32_t tid)
{
    HmThread *thread = live_thread(program, tid);
    if (!thread)
        return;
    forget_thread(program, tid);
    g_ptr_array_remove_fast(thread->process->threads, thread);
}

static HmThread *start_thread(HmProgram *program, uint32_t pid, uint32_t tid, const char *name)
{
    end_thread(program, tid);
    HmThread *thread = g_new(HmThread, 1);
    *thread = (HmThread){program->threads->len, pid, tid, name, hm_program_process(program, pid)};
    g_ptr_array_add(program->threads, thread);
    g_ptr_array_add(thread->process->threads, thread);
    g_hash_table_insert(program->live_threads, GUINT_TO_POINTER(tid), thread);
    return thread;
}

static HmThread *find_or_start_thread(HmProgram *program, uint32_t pid, uint32_t tid)
{
    HmThread *thread = live_thread(program, tid);
    return thread && thread->pid == pid ? thread : start_thread(program, pid, tid, "");
}

const HmThread *hm_program_thread(HmProgram *program, uint32_t pid, uint32_t tid)
{
    HmThread **recent = &program->recent_threads[tid % RECENT_THREADS];
    if (!*recent || (*recent)->tid != tid || (*recent)->pid != pid)
        *recent = find_or_start_thread(program, pid, tid);
    program->recent_process = (*recent)->process;
    return *recent;
}

static void add_task(HmProgram *program, const HmEvent *event)
{
    if (!event->task.parent_pid) {
        find_or_start_thread(program, event->pid, event->tid);
        return;
    }
    const HmThread *parent = live_thread(program, event->task.parent_tid);
    if (event->task.parent_pid != event->pid)
        start_process(program, event->pid, hm_program_live_process(program, event->task.parent_pid));
    start_thread(program, event->pid, event->tid, parent ? parent->name : "");
}

static void exit_task(HmProgram *program, uint32_t pid, uint32_t tid)
{
    end_thread(program, tid);
    const HmProcess *process = hm_program_live_process(program, pid);
    if (process && !process->threads->len)
        end_process(program, pid);
}

static void forget_scope(HmProcess *process)
{
    process->layout = NULL;
    g_clear_pointer(&process->objects, hm_intervals_free);
}

char *hm_mapping_name(const HmMapping *mapping)
{
    const char *path = mapping->path;
    if (!*path || g_str_has_prefix(path, "/dev/zero") || g_str_has_prefix(path, "/anon_hugepage"))
        return g_strdup(mapping->memory ? "[shared]" : "[anon]");
    char *base = g_path_get_basename(path);
    if (g_str_has_suffix(base, " (deleted)"))
        *strrchr(base, ' ') = '\0';
    return base;
}

uint64_t hm_mapping_origin(const HmMapping *mapping)
{
    return mapping->start - (mapping->memory || *mapping->path == '/' ? mapping->offset : 0);
}

HmPlace hm_process_place(const HmProcess *process, uint64_t address)
{
    if (hm_is_kernel_address(address))
        return (HmPlace){KERNEL_MEMORY, address};
    const HmMapping *mapping = hm_intervals_at(process->mappings, address);
    if (mapping && mapping->memory)
        return (HmPlace){mapping->memory, address - mapping->start + mapping->offset};
    return (HmPlace){process->memory, address};
}

size_t hm_process_addresses_of(const HmProcess *process, HmPlace place, uint64_t *addresses, size_t most)
{
    if (place.memory == process->memory) {
        addresses[0] = place.offset;
        return 1;
    }
    size_t count = 0;
    for (const HmInterval *piece = hm_intervals_from(process->mappings, 0); piece && count < most;
         piece = hm_intervals_from(process->mappings, piece->end)) {
        const HmMapping *mapping = piece->value;
        uint64_t address = place.offset - mapping->offset + mapping->start;
        if (mapping->memory == place.memory && address >= piece->start && address < piece->end)
            addresses[count++] = address;
    }
    return count;
}

HmKey hm_program_line(const HmProgram *program, const HmProcess *process, uint64_t address,
                      uint32_t line_size)
{
    HmPlace place = hm_process_place(process, address);
    uint64_t start = place.offset & ~(uint64_t)(line_size - 1);
    const HmIntervals *regions = regions_of(program, place.memory);
    uint32_t region = regions ? hm_regions_newest(regions, start, start + line_size) : 0;
    if (!region && process->blocks && place.memory == process->memory)
        region = hm_blocks_era(process->blocks, start, start + line_size);
    return (HmKey){(uint64_t)place.memory << 32 | region, start};
}

HmPlace hm_line_place(HmKey line)
{
    return (HmPlace){line.high >> 32, line.low};
}

static uint32_t shared_memory(HmProgram *program, const HmMappingEvent *event)
{
    /* A System V segment's inode is its id, which another object on the same device may have as its inode. */
    uint64_t system_v = g_str_has_prefix(event->path, "/SYSV") ? 1ULL << 63 : 0;
    uint32_t *memory = hm_map_get(program->shared_memories, (HmKey){event->device ^ system_v, event->inode});
    if (!*memory)
        *memory = ++program->memory_count;
    return *memory;
}

/*
 * The kernel reports no unmapping, and reports a mapping again when it grows or its protection changes. A
 * region is known to have lost its memory only if something else is mapped there, or just its own pages are
 * mapped anew.
 */
static void end_remapped_regions(HmProgram *program, const HmProcess *process, const HmMapping *mapping,
                                 uint64_t end)
{
    enum {
        PAGE = 4096
    };
    HmIntervals *regions = regions_of(program, process->memory);
    const HmInterval *piece;
    for (uint64_t at = mapping->start;
         regions && (piece = hm_intervals_from(regions, at)) && piece->start < end;) {
        at = piece->end;
        const HmMapping *old = hm_intervals_at(process->mappings, MAX(piece->start, mapping->start));
        if (!old)
            continue;
        bool same_pages = piece->start < mapping->start + PAGE && end < piece->end + PAGE;
        if (old->path != mapping->path || old->memory != mapping->memory ||
            (same_pages && old->flags == mapping->flags))
            hm_regions_end(regions, ((const HmRegion *)piece->value)->object.address);
    }
}

/* Drops the binaries whose code has been mapped over, and adds the one that `mapping` belongs to. */
static void update_loads(HmProcess *process, const HmMapping *mapping, uint64_t end)
{
    bool known = false;
    for (size_t i = process->loads->len; i-- > 0;) {
        const HmLoad *load = &g_array_index(process->loads, HmLoad, i);
        if (load->binary == mapping->binary && load->bias == mapping->bias) {
            known = true;
        } else if (load->code_address >= mapping->start && load->code_address < end &&
                   mapping->path != load->binary->path) {
            g_array_remove_index(process->loads, i);
            forget_scope(process);
        }
    }
    if (mapping->binary && !known) {
        HmLoad load = {mapping->binary, mapping->bias, mapping->start};
        g_array_append_val(process->loads, load);
        forget_scope(process);
    }
}

void hm_program_place(HmProgram *program, const GArray *placements)
{
    program->placements = placements;
    program->placement_states = g_new0(PlacementState, placements ? placements->len : 0);
}

static void place(HmProcess *process, const HmPlacement *placement, uint64_t address, PlacementState *state)
{
    state->found = true;
    HmPlace here = hm_process_place(process, address);
    for (size_t i = 0; i < process->placed->len; i++) {
        const HmPlaced *known = &g_array_index(process->placed, HmPlaced, i);
        if (known->placement != placement)
            continue;
        if (known->address == address)
            return;
        /* A file may be mapped twice. Two mappings that merely have one name are different memory. */
        const HmMapping *old = hm_intervals_at(process->mappings, known->address);
        if (hm_process_place(process, known->address).memory != here.memory || !old ||
            (!old->memory && *old->path != '/')) {
            *state = (PlacementState){true, {known->address, address}};
            return;
        }
    }
    g_array_append_vals(process->placed, &(HmPlaced){placement, address}, 1);
    forget_scope(process);
}

static void find_placements(HmProgram *program, HmProcess *process, const HmMapping *mapping, uint64_t end)
{
    for (size_t i = 0; program->placements && i < program->placements->len; i++) {
        const HmPlacement *placement = &g_array_index(program->placements, HmPlacement, i);
        g_autofree char *name = hm_mapping_name(mapping);
        uint64_t address = placement->offset + (*placement->mapping ? hm_mapping_origin(mapping) : 0);
        if (address >= mapping->start && address < end &&
            (!*placement->mapping || g_str_equal(placement->mapping, name) ||
             g_str_equal(placement->mapping, mapping->path)))
            place(process, placement, address, &program->placement_states[i]);
    }
}

bool hm_program_check_placements(const HmProgram *program, GError **error)
{
    for (size_t i = 0; program->placements && i < program->placements->len; i++) {
        const HmPlacement *placement = &g_array_index(program->placements, HmPlacement, i);
        const PlacementState *state = &program->placement_states[i];
        if (!hm_catalog_has_type(program->catalog, placement->type))
            return hm_fail(error, HM_ERROR_NOT_FOUND,
                           "--bind %s: no table describes %s. Give one with --layout", placement->text,
                           placement->type);
        if (!state->found)
            return hm_fail(error, HM_ERROR_NOT_FOUND,
                           "--bind %s: no recorded mapping holds that place. Spell it as the report does",
                           placement->text);
        if (state->rivals[0] != state->rivals[1])
            return hm_fail(error, HM_ERROR_CONFLICT,
                           "--bind %s fits several mappings, at 0x%" G_GINT64_MODIFIER
                           "x and 0x%" G_GINT64_MODIFIER "x. Give the address after the @",
                           placement->text, state->rivals[0], state->rivals[1]);
    }
    return true;
}

static void add_mapping(HmProgram *program, HmProcess *process, const HmMappingEvent *event)
{
    HmMapping *mapping = g_rc_box_new(HmMapping);
    *mapping = (HmMapping){
        .start = event->start,
        .offset = event->offset,
        .flags = event->flags,
        .memory = event->flags & HM_MAPPING_SHARED ? shared_memory(program, event) : 0,
        .path = hm_catalog_keep(program->catalog, event->path),
        .binary = hm_catalog_binary(program->catalog, event->binary),
        .bias = event->bias,
    };
    uint64_t end = event->start + event->size;
    end_remapped_regions(program, process, mapping, end);
    update_loads(process, mapping, end);
    hm_intervals_set(process->mappings, event->start, end, mapping);
    find_placements(program, process, mapping, end);
    g_rc_box_release(mapping);
}

static void end_range(HmProgram *program, HmProcess *process, const HmRangeEvent *event)
{
    if (event->kind == HM_RANGE_REGION) {
        HmPlace place = hm_process_place(process, event->address);
        HmIntervals *regions = regions_of(program, place.memory);
        if (regions)
            hm_regions_end(regions, place.offset);
    } else if (event->kind == HM_RANGE_POINTER) {
        for (size_t i = process->pointees->len; i-- > 0;)
            if (g_array_index(process->pointees, HmPointee, i).object.address == event->address)
                g_array_remove_index(process->pointees, i);
        forget_scope(process);
    }
}

static void add_range(HmProgram *program, HmProcess *process, const HmRangeEvent *event)
{
    HmObject object = {hm_catalog_keep(program->catalog, event->name),
                       hm_catalog_keep(program->catalog, event->type), event->address, event->element_size,
                       event->count};
    if (event->kind == HM_RANGE_REGION) {
        HmPlace place = hm_process_place(process, event->address);
        uint32_t id = ++program->region_count;
        if (!regions_of(program, place.memory))
            g_hash_table_insert(program->regions, GUINT_TO_POINTER(place.memory), hm_regions_new());
        object.address = place.offset;
        hm_regions_declare(regions_of(program, place.memory), id, &object, event->size);
    } else if (event->kind == HM_RANGE_POINTER) {
        HmPointee pointee = {object, event->size};
        g_array_append_val(process->pointees, pointee);
        forget_scope(process);
    }
}

bool hm_program_apply(HmProgram *program, const HmEvent *event, GError **error)
{
    program->version++;
    switch (event->kind) {
    case HM_EVENT_TASK:
        add_task(program, event);
        return true;
    case HM_EVENT_TASK_NAME:
        find_or_start_thread(program, event->pid, event->tid)->name =
            hm_catalog_keep(program->catalog, event->text);
        return true;
    case HM_EVENT_EXEC:
        start_process(program, event->pid, NULL);
        start_thread(program, event->pid, event->tid, "");
        return true;
    case HM_EVENT_EXIT:
        exit_task(program, event->pid, event->tid);
        return true;
    case HM_EVENT_MAPPING:
        add_mapping(program, hm_program_process(program, event->pid), &event->mapping);
        return true;
    case HM_EVENT_RANGE:
        add_range(program, hm_program_process(program, event->pid), &event->range);
        return true;
    case HM_EVENT_RANGE_END:
        if (event->range.kind == HM_RANGE_BLOCK)
            hm_blocks_end(hm_program_process(program, event->pid)->blocks, event->range.address, event->time);
        else
            end_range(program, hm_program_process(program, event->pid), &event->range);
        return true;
    case HM_EVENT_ALLOCATION_SITE:
        hm_heap_add_site(program->heap, &event->allocation_site);
        return true;
    case HM_EVENT_BLOCK:
        hm_heap_add_block(program->heap, &hm_program_process(program, event->pid)->blocks, &event->block,
                          event->block.kind == HM_BLOCK_HEAP && !event->tid
                              ? 0
                              : hm_program_thread(program, event->pid, event->tid)->index);
        return true;
    default:
        return hm_catalog_apply(program->catalog, event, error);
    }
}
