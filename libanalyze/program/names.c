#include "program/names.h"

#include <inttypes.h>

#include "base/text.h"
#include "program/scope.h"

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

HmName hm_name_data(const HmProgram *program, HmProcess *process, uint64_t address, uint32_t size,
                    GStringChunk *strings)
{
    HmName name;
    HmObject object;
    HmSymbol symbol;
    bool bound = hm_scope_object_at(program, process, address, &object);
    if (!bound && hm_scope_symbol_at(process, address, &symbol)) {
        name_symbol(&symbol, address, size, strings, &name);
    } else if (bound || hm_scope_open_object_below(program, process, address, &object)) {
        name_field(hm_scope_layout(program, process), &object, address, size, strings, &name);
    } else {
        const HmMapping *mapping = hm_intervals_at(process->mappings, address);
        name = (HmName){.by = HM_NAMED_BY_MAPPING, .object = hm_name_mapping(process, address, strings)};
        name.object_address = mapping && !hm_is_kernel_address(address) ? hm_mapping_origin(mapping) : 0;
        name.path = hm_keep_printf(strings, "%s+0x%" PRIx64, name.object, address - name.object_address);
    }
    name.offset = address - name.object_address;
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

const char *hm_name_function(const HmCode *code, GStringChunk *strings)
{
    if (!code)
        return NULL;
    if (*code->function) {
        g_autofree char *readable = hm_demangle(code->function);
        return hm_keep(strings, readable);
    }
    if (!code->binary)
        return hm_keep_printf(strings, "0x%" PRIx64, code->address);
    g_autofree char *base = g_path_get_basename(code->binary->path);
    return hm_keep_printf(strings, "%s+0x%" PRIx64, base, code->function_start ?: code->address);
}
