#include "names/names.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "names/scope.h"

static void name_field(const HmLayout *layout, const HmObject *object, uint64_t address, uint32_t size,
                       GStringChunk *strings, HmName *name)
{
    uint64_t offset = address - object->address;
    g_auto(HmFieldPath) first = {0};
    hm_layout_describe(layout, object, offset, size, &first);
    *name = (HmName){
        .by = first.is_guess ? HM_NAMED_BY_GUESS : HM_NAMED_BY_TABLE,
        .object = hm_keep(strings, object->name),
        .path = hm_keep(strings, first.path),
        .element = hm_keep(strings, first.element),
        .type = hm_keep(strings, first.type),
        .within = hm_keep(strings, first.within),
        .field = hm_keep(strings, first.field),
        .object_address = object->address,
        .object_size = hm_layout_object_size(layout, object),
        .object_type = hm_keep(strings, object->type),
        .leaf_address = object->address + first.start,
        .leaf_size = first.size,
        .array = hm_keep(strings, first.array),
        .array_type = hm_keep(strings, first.array_type),
        .array_address = object->address + first.array_start,
        .index = first.index,
        .stride = first.stride,
        .length = first.length,
    };

    uint64_t end = MIN(offset + size, name->object_size);
    for (uint64_t at = first.start + first.size; at < end;) {
        g_auto(HmFieldPath) next = {0};
        hm_layout_describe(layout, object, at, end - at, &next);
        if (next.field || !first.field)
            name->last_path = hm_keep(strings, next.path);
        at = MAX(next.start + next.size, at + 1);
    }
}

static void name_symbol(const HmSymbol *symbol, uint64_t address, uint32_t size, GStringChunk *strings,
                        HmName *name)
{
    g_autofree char *readable = hm_demangle(symbol->name);
    *name = (HmName){.by = HM_NAMED_BY_SYMBOL,
                     .object = hm_keep(strings, readable),
                     .object_address = symbol->address,
                     .object_size = symbol->size};
    bool whole = address == symbol->address && size >= symbol->size;
    name->path =
        whole ? name->object : hm_keep_printf(strings, "%s+%" PRIu64, readable, address - symbol->address);
}

const char *hm_name_block(const HmProgram *program, const HmBlock *block, GStringChunk *strings)
{
    if (block->kind == HM_BLOCK_HEAP) {
        const HmAllocationSite *site = hm_heap_site(hm_program_heap(program), block->site);
        return hm_keep(strings, site ? site->name : "heap(?)");
    }
    return hm_keep_printf(strings, "%s(%s)", block->kind == HM_BLOCK_STACK ? "stack" : "tls",
                          hm_program_thread_by_index(program, block->thread)->name);
}

static HmName name_in_block(const HmProgram *program, const HmBlock *block, uint64_t address,
                            GStringChunk *strings)
{
    HmName name = {.by = HM_NAMED_BY_BLOCK,
                   .object = hm_name_block(program, block, strings),
                   .object_address = block->address,
                   .object_size = block->size};
    /* A stack grows down from its end. */
    uint64_t origin = block->address + (block->kind == HM_BLOCK_STACK ? block->size : 0);
    name.path = hm_keep_printf(strings, "%s%+" PRId64, name.object, (int64_t)(address - origin));
    return name;
}

bool hm_name_by_base(const HmProgram *program, HmProcess *process, const HmAccess *access,
                     GStringChunk *strings, HmName *name)
{
    const char *claimed =
        access->flags & HM_UNPLACED ? NULL : hm_heap_base_type(hm_program_heap(program), access->code);
    const HmLayout *layout = claimed ? hm_scope_layout(program, process) : NULL;
    const HmType *type = claimed ? hm_layout_find_type(layout, claimed) : NULL;
    if (!type)
        return false;
    uint64_t displacement = hm_catalog_code(hm_program_catalog(program), access->code)->displacement;
    if (displacement >= type->size)
        return false;
    HmObject object = {NULL, type->name, access->address - displacement, type->size, 1};
    g_autofree char *called = g_strdup_printf("%s@%" PRIx64, type->name, object.address);
    object.name = called;
    HmBlock block = name->block;
    name_field(layout, &object, access->address, access->size, strings, name);
    name->block = block;
    return true;
}

HmName hm_name_data(const HmProgram *program, HmProcess *process, uint64_t address, uint32_t size,
                    GStringChunk *strings)
{
    HmName name;
    HmObject object;
    HmSymbol symbol;
    const HmBlock *block = hm_block_at(process->blocks, address);
    bool bound = hm_scope_object_at(program, process, address, &object);
    if (!bound && hm_scope_symbol_at(process, address, &symbol)) {
        name_symbol(&symbol, address, size, strings, &name);
    } else if (bound || hm_scope_open_object_below(program, process, address, &object)) {
        name_field(hm_scope_layout(program, process), &object, address, size, strings, &name);
    } else if (block) {
        name = name_in_block(program, block, address, strings);
    } else {
        const HmMapping *mapping = hm_intervals_at(process->mappings, address);
        name = (HmName){.by = HM_NAMED_BY_MAPPING, .object = hm_name_mapping(process, address, strings)};
        name.object_address = mapping && !hm_is_kernel_address(address) ? hm_mapping_origin(mapping) : 0;
        name.path = hm_keep_printf(strings, "%s+0x%" PRIx64, name.object, address - name.object_address);
    }
    name.offset = address - name.object_address;
    if (block) {
        name.block = *block;
        name.after_block = name.object == hm_name_block(program, block, strings);
    }
    return name;
}

const char *hm_name_mapping(const HmProcess *process, uint64_t address, GStringChunk *strings)
{
    const HmMapping *mapping = hm_intervals_at(process->mappings, address);
    if (hm_is_kernel_address(address) || !mapping)
        return hm_is_kernel_address(address) ? "[kernel]" : "[unknown]";
    g_autofree char *name = hm_mapping_name(mapping);
    return hm_keep(strings, name);
}
