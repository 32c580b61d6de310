#include "profile/origins.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "program/library_code.h"

/* For code with a plain name and no source file: a C++ or Rust program has mangled names among its data too.
 */
static HmLanguage language_of_data(const HmBinary *binary)
{
    enum {
        MOST_SYMBOLS = 64
    };
    HmLanguage language = HM_LANGUAGE_UNKNOWN;
    for (size_t i = 0; i < MIN(hm_symbols_count(binary->objects), MOST_SYMBOLS); i++)
        language = MAX(language, hm_language_of_symbol(hm_symbols_get(binary->objects, i)->name));
    return language;
}

static HmLanguage language_of_code(const HmCode *code)
{
    if (!code || !code->binary)
        return HM_LANGUAGE_UNKNOWN;
    if (code->binary->flags & HM_BINARY_MOVES_TASKS)
        return HM_LANGUAGE_GO;
    if (hm_is_in_system_library(code))
        return HM_LANGUAGE_UNKNOWN;
    HmLanguage by_file = hm_language_of_file(code->file), by_name = hm_language_of_symbol(code->function);
    return by_file ?: by_name > HM_LANGUAGE_C ? by_name : MAX(by_name, language_of_data(code->binary));
}

/* The binding of a use's object, if the binary that holds its code declares it. */
static const HmBinding *binding_of(const HmUse *use, const HmCode *code)
{
    return use->name.element && code && code->binary && code->binary->tables
               ? hm_layout_find_binding(code->binary->tables, use->name.object)
               : NULL;
}

static HmStorage storage_of(const HmLine *line, const HmUse *use, const HmBinding *binding)
{
    if (use->name.block.kind)
        return use->name.block.kind == HM_BLOCK_HEAP ? HM_STORAGE_HEAP : HM_STORAGE_THREAD;
    if (use->name.by == HM_NAMED_BY_SYMBOL || (binding && binding->kind == HM_BINDING_GLOBAL))
        return HM_STORAGE_STATIC;
    return g_str_equal(line->mapping, "[heap]") ? HM_STORAGE_HEAP : HM_STORAGE_UNKNOWN;
}

static bool may_follow(const HmUse *use, const HmName *target)
{
    return use->name.by <= HM_NAMED_BY_BLOCK && use->name.block.address == target->block.address;
}

static uint64_t offset_from(const HmLine *line, const HmUse *use, const HmName *target)
{
    return line->address + use->span.offset - target->object_address;
}

/* A use of the pointer's target at that offset, by that instruction unless it is 0. */
static const HmUse *use_of_target(const HmLine *line, const HmName *target, uint64_t offset, uint32_t code)
{
    for (size_t i = 0; i < line->uses->len; i++) {
        const HmUse *use = hm_line_use(line, i);
        if (use->name.object == target->object && use->name.offset == offset && (!code || use->code == code))
            return use;
    }
    return NULL;
}

/*
 * DWARF does not say how many elements a pointer leads to. An instruction that is seen at the same field of
 * what would be the next element shows that there is one. Without a block to say so, elements may not be
 * skipped.
 */
static uint64_t count_elements(const HmLine *line, const HmName *target)
{
    uint64_t count = 1;
    for (size_t i = 0; i < line->uses->len; i++) {
        const HmUse *use = hm_line_use(line, i);
        uint64_t offset = offset_from(line, use, target), index = offset / target->object_size;
        if (may_follow(use, target) && (int64_t)offset > 0 && (index == count || target->block.kind) &&
            use_of_target(line, target, offset % target->object_size, use->code))
            count = MAX(count, index + 1);
    }
    return count;
}

static const char *with_index(const char *text, const char *object, uint64_t index, GStringChunk *strings)
{
    return text && g_str_has_prefix(text, object)
               ? hm_keep_printf(strings, "%s[%" PRIu64 "]%s", object, index, text + strlen(object))
               : text;
}

/* Turns a name in the pointer's target into the same one in element `index` of `count`. */
static HmName in_element(HmName name, uint64_t index, uint64_t count, GStringChunk *strings)
{
    uint64_t stride = name.object_size;
    const char **texts[] = {&name.path, &name.last_path, &name.element, &name.array};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = with_index(*texts[i], name.object, index, strings);
    name.by = index ? HM_NAMED_BY_GUESS : name.by;
    name.object_size = count * stride;
    name.offset += index * stride;
    name.leaf_address += index * stride;
    name.array_address += index * stride;
    if (!name.array) {
        name.array = name.object;
        name.array_type = name.object_type;
        name.array_address = name.object_address;
        name.index = index;
        name.stride = stride;
    }
    return name;
}

static void name_elements(HmLine *line, HmName target, GStringChunk *strings)
{
    uint64_t count = count_elements(line, &target);
    /* Backwards, since the later elements take their names from the first. */
    for (size_t i = line->uses->len; count > 1 && i-- > 0;) {
        HmUse *use = hm_line_use(line, i);
        uint64_t offset = offset_from(line, use, &target), index = offset / target.object_size;
        const HmUse *first = use->name.object == target.object ? use
                             : may_follow(use, &target)
                                 ? use_of_target(line, &target, offset % target.object_size, 0)
                                 : NULL;
        /* The model names a line twice, and what has an index by now has the size of the whole array. */
        if (first && index < count && first->name.object_size == target.object_size)
            use->name = in_element(first->name, index, count, strings);
    }
}

void hm_line_trace_origins(HmLine *line, const HmProgram *program, GStringChunk *strings)
{
    HmName target = {0};
    const HmCode *last = NULL;
    for (size_t i = 0; i < line->uses->len; i++) {
        HmUse *use = hm_line_use(line, i);
        const HmCode *code = hm_catalog_code(hm_program_catalog(program), use->code);
        const HmBinding *binding = binding_of(use, code);
        if (code != last)
            line->language = MAX(line->language, language_of_code(last = code));
        use->storage = storage_of(line, use, binding);
        if (binding && binding->kind == HM_BINDING_POINTER && binding->is_extracted &&
            use->name.object_size == binding->element_size)
            target = use->name;
    }
    if (target.object_size)
        name_elements(line, target, strings);
}
