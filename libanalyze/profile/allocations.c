#include "profile/allocations.h"

#include <string.h>

#include "base/text.h"
#include "profile/origins.h"

const char *hm_cause_name(HmCause cause)
{
    static const char *const names[] = {[HM_CAUSE_INSIDE_OBJECT] = "inside_object",
                                        [HM_CAUSE_UNALIGNED_BASE] = "unaligned_base",
                                        [HM_CAUSE_NEIGHBOURS] = "neighbouring_allocations"};
    return names[cause];
}

const char *hm_block_kind_name(HmBlockKind kind)
{
    static const char *const names[] = {
        [HM_BLOCK_HEAP] = "heap", [HM_BLOCK_STACK] = "stack", [HM_BLOCK_THREAD_LOCAL] = "thread_local"};
    return names[kind];
}

static HmAllocation describe(const HmBlock *block, const HmProgram *program, GStringChunk *strings)
{
    HmAllocation allocation = {.kind = block->kind,
                               .name = hm_name_block(program, block, strings),
                               .address = block->address,
                               .size = block->size};
    const HmCatalog *catalog = hm_program_catalog(program);
    const HmAllocationSite *site = hm_heap_site(hm_program_heap(program), block->site);
    if (block->kind != HM_BLOCK_HEAP) {
        const HmThread *thread = hm_program_thread_by_index(program, block->thread);
        allocation.tid = thread->tid;
        allocation.thread_name = hm_keep(strings, thread->name);
    } else if (site) {
        allocation.wrapper = hm_name_function(hm_catalog_code(catalog, site->wrapper), strings);
        for (; allocation.depth < MIN(site->stack.depth, HM_ALLOCATION_FRAMES); allocation.depth++)
            allocation.frames[allocation.depth] =
                hm_name_code(hm_catalog_code(catalog, site->stack.code[allocation.depth]), strings);
    }
    return allocation;
}

static HmAllocation *allocation_at(const HmLine *line, size_t index)
{
    return &g_array_index(line->allocations, HmAllocation, index);
}

static void renumber(const char **text, const char *plain, const char *numbered, GStringChunk *strings)
{
    if (*text && g_str_has_prefix(*text, plain))
        *text = hm_keep_printf(strings, "%s%s", numbered, *text + strlen(plain));
}

static void rename_segments(const HmLine *line, const HmAllocation *allocation, GStringChunk *strings)
{
    const HmSketch *sketch = hm_line_use(line, 0)->sketch;
    for (size_t i = 0; sketch && i < sketch->segments->len; i++) {
        HmSegment *segment = &g_array_index(sketch->segments, HmSegment, i);
        const char *plain = segment->object;
        if (line->address + segment->span.offset - allocation->address >= allocation->size ||
            !g_str_has_prefix(allocation->name, plain) || allocation->name[strlen(plain)] != '#')
            continue;
        segment->object = allocation->name;
        renumber(&segment->element, plain, allocation->name, strings);
        renumber(&segment->path, plain, allocation->name, strings);
    }
}

static void rename_object(HmName *name, const char *numbered, GStringChunk *strings)
{
    const char *plain = name->object;
    const char **texts[] = {&name->object, &name->path, &name->last_path, &name->element, &name->array};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        renumber(texts[i], plain, numbered, strings);
}

static void number_namesakes(HmLine *line, GStringChunk *strings)
{
    for (size_t first = 0; first < line->allocations->len; first++) {
        const char *plain = allocation_at(line, first)->name;
        unsigned number = 1;
        for (size_t i = first + 1; i < line->allocations->len; i++)
            if (allocation_at(line, i)->name == plain)
                allocation_at(line, i)->name = hm_keep_printf(strings, "%s#%u", plain, ++number);
        if (number > 1)
            allocation_at(line, first)->name = hm_keep_printf(strings, "%s#1", plain);
    }
}

void hm_line_list_allocations(HmLine *line, const HmProgram *program, GStringChunk *strings)
{
    enum {
        MOST_ALLOCATIONS = 64
    };
    g_array_set_size(line->allocations, 0);
    /* Blocks that follow each other at one address, from one site, are listed once. */
    g_autoptr(HmMap) listed = hm_map_new(sizeof(uint32_t), NULL);
    for (size_t i = 0; i < line->uses->len; i++) {
        HmUse *use = hm_line_use(line, i);
        const HmBlock *block = &use->name.block;
        if (!block->kind)
            continue;
        HmAllocation allocation = describe(block, program, strings);
        uint32_t *number = hm_map_get(
            listed, (HmKey){block->address, (uintptr_t)allocation.name + allocation.frames[0].address});
        if (!*number && line->allocations->len < MOST_ALLOCATIONS)
            *number = g_array_append_val(line->allocations, allocation)->len;
        use->allocation = *number;
    }
    number_namesakes(line, strings);
    for (size_t i = 0; i < line->allocations->len; i++)
        rename_segments(line, allocation_at(line, i), strings);
    for (size_t i = 0; i < line->uses->len; i++) {
        HmUse *use = hm_line_use(line, i);
        if (use->allocation && use->name.after_block)
            rename_object(&use->name, allocation_at(line, use->allocation - 1)->name, strings);
    }
    hm_line_trace_origins(line, program, strings);
}

static bool lies_in_heap(const HmUse *use)
{
    return use->allocation && use->name.block.kind == HM_BLOCK_HEAP;
}

HmCause hm_cause_of(const HmLine *line)
{
    const HmFieldPair *pair = (const HmFieldPair *)line->pairs->data, *end = pair + line->pairs->len;
    while (pair < end && pair->sharing != HM_SHARING_FALSE)
        pair++;
    if (pair == end || line->sharing == HM_SHARING_TRUE || !hm_fix_moves_data(line->fix) ||
        !lies_in_heap(pair->first) || !lies_in_heap(pair->second))
        return HM_CAUSE_UNKNOWN;
    if (pair->first->name.block.address != pair->second->name.block.address)
        return HM_CAUSE_NEIGHBOURS;
    return line->fix->kind == HM_FIX_ALIGN_ALLOCATION ? HM_CAUSE_UNALIGNED_BASE : HM_CAUSE_INSIDE_OBJECT;
}

bool hm_pair_may_be_reuse(const HmLine *line, const HmFieldPair *pair)
{
    if (!lies_in_heap(pair->first) || !lies_in_heap(pair->second))
        return false;
    g_autoptr(HmMap) users = hm_map_new(sizeof(uint32_t), NULL);
    for (size_t i = 0; i < line->uses->len; i++) {
        const HmUse *use = hm_line_use(line, i);
        const uint32_t ids[] = {use->name.block.id, use->last_block};
        for (size_t j = 0; j < G_N_ELEMENTS(ids) && use->allocation == pair->first->allocation; j++) {
            uint32_t *user = hm_map_get(users, (HmKey){0, ids[j]});
            if (ids[j] && *user && *user != use->thread + 1)
                return false;
            *user = use->thread + 1;
        }
    }
    return true;
}
