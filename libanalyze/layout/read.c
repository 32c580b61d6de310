/* Turns the records of an ELF file into a layout. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/order.h"
#include "layout/address.h"
#include "layout/build.h"
#include "layout/record.h"
#include "layout/spelling.h"

typedef struct {
    HmElfFile *file;
    bool by_symbol;
    HmLayout *layout;
    GPtrArray *scratch;         /* strings that last as long as the reading */
    GHashTable *clear_instance; /* a type and a field to their HM_TABLE_BITS_CLEAR record */
    GHashTable *roots;          /* a source file and a variable to their HmBinding */
} Reader;

static const char *hold(Reader *reader, char *text)
{
    g_ptr_array_add(reader->scratch, text);
    return text;
}

static char *pair_key(const char *first, const char *second)
{
    return g_strconcat(first, "\n", second, NULL);
}

static bool add_type(Reader *reader, const HmTableRecord *record, GError **error)
{
    g_autofree char *name = hm_tidy_type(record->strings[0]);
    HmType type = {
        .name = name, .origin = reader->file->name, .size = record->numbers[0], .align = record->numbers[1]};
    return hm_layout_add_type(reader->layout, &type, error);
}

/* The field is the bits in which the instance differs from one that has the field clear. */
static void locate_bits(const Reader *reader, const HmTableRecord *record, HmField *field)
{
    g_autofree char *key = pair_key(record->strings[0], record->strings[1]);
    const HmTableRecord *clear = g_hash_table_lookup(reader->clear_instance, key);
    bool big_endian = reader->file->header.e_ident[EI_DATA] == ELFDATA2MSB;
    for (uint64_t i = 0; i < record->numbers[1]; i++) {
        unsigned bits = record->instance[i] & ~(clear && i < clear->numbers[1] ? clear->instance[i] : 0);
        if (bits == 0)
            continue;
        if (field->bit_width == 0)
            field->offset = i;
        if (field->bit_width == 0 || big_endian)
            field->bit_shift = __builtin_ctz(bits);
        field->bit_width += __builtin_popcount(bits);
        field->size = i + 1 - field->offset;
    }
}

static bool add_field(Reader *reader, const HmTableRecord *record, GError **error)
{
    g_autofree char *owner = hm_tidy_type(record->strings[0]);
    g_autofree char *name = hm_tidy_path(record->strings[1]);
    g_autofree char *type = NULL;
    HmField field = {.name = name, .origin = reader->file->name};
    if (record->kind == HM_TABLE_BITS_SET) {
        field.kind = HM_FIELD_BITS;
        locate_bits(reader, record, &field);
    } else {
        field.offset = record->numbers[0];
        field.size = record->numbers[1];
    }
    if (record->kind == HM_TABLE_TYPED_FIELD || record->kind == HM_TABLE_FLEX_FIELD) {
        field.kind = record->kind == HM_TABLE_FLEX_FIELD ? HM_FIELD_FLEX : HM_FIELD_TYPED;
        field.type = type = hm_tidy_type(record->strings[2]);
        field.element_align = record->numbers[2];
        field.rank = record->numbers[3];
        field.element_size = record->numbers[7];
        memcpy(field.strides, &record->numbers[4], MIN(field.rank, HM_MAX_RANK) * sizeof(field.strides[0]));
    }
    return hm_layout_add_field(reader->layout, owner, &field, error);
}

static bool add_name(Reader *reader, const HmTableRecord *record, GError **error)
{
    const char *spelling = record->strings[0];
    size_t length = strlen(spelling);
    bool is_region = length >= 2 && spelling[0] == '"';
    g_autofree char *object = is_region ? g_strndup(spelling + 1, length - 2) : hm_tidy_path(spelling);
    HmElementName name = {
        .object = object,
        .name = record->strings[1],
        .origin = reader->file->name,
        .is_region = is_region,
        .first = record->numbers[0],
        .count = record->numbers[1],
    };
    return hm_layout_add_name(reader->layout, &name, error);
}

static void shape_global(Reader *reader, const HmTableTarget *target, HmBinding *binding)
{
    const uint64_t *numbers = target->record->numbers;
    const uint64_t *strides = &numbers[3];
    uint64_t rank = MIN(numbers[2], HM_MAX_RANK);
    GString *type = g_string_new(binding->type);
    for (uint64_t i = 1; i < rank; i++)
        g_string_append_printf(type, "[%" PRIu64 "]", strides[i - 1] / MAX(strides[i], 1));
    binding->type = hold(reader, g_string_free(type, FALSE));
    binding->element_size = strides[0];
    binding->element_align = numbers[1];
    binding->count = numbers[0] / MAX(strides[0], 1);

    /* The symbol of a member would be the whole struct's, and a program that is described from outside has
     * symbols of its own. */
    if (!binding->has_address || binding->name[hm_path_root_length(binding->name)] != '\0')
        return;
    if (binding->count == 0)
        binding->count = target->symbol_size / MAX(strides[0], 1);
    else if (rank == 0 &&
             hm_layout_type_is_flexible(reader->layout, hm_layout_find_type(reader->layout, binding->type)))
        binding->element_size = MAX(binding->element_size, target->symbol_size);
}

static void shape_pointer(Reader *reader, const HmTableRecord *record, HmBinding *binding)
{
    binding->element_size = record->numbers[0];
    binding->element_align = record->numbers[1];
    binding->is_inline = record->numbers[2] != 0;
    binding->pointer_size = record->pointer_size;
    if (record->numbers[3] == UINT64_MAX)
        binding->count_path = hold(reader, hm_tidy_path(record->strings[3]));
    else
        binding->count = record->numbers[3];
}

static HmBinding make_binding(Reader *reader, const HmTableTarget *target)
{
    const HmTableRecord *record = target->record;
    HmBinding binding = {
        .kind = record->kind == HM_TABLE_GLOBAL ? HM_BINDING_GLOBAL : HM_BINDING_POINTER,
        .name = hold(reader, hm_tidy_path(record->strings[1])),
        .type = hold(reader, hm_tidy_type(record->strings[2])),
        .origin = reader->file->name,
    };
    size_t root_length = hm_path_root_length(binding.name);
    bool is_variable = binding.name[root_length] == '\0';
    binding.is_path = binding.kind == HM_BINDING_POINTER && !is_variable;

    /* A local C symbol may have a suffix that only this build has, so there the spelling serves better. */
    if (target->symbol && (target->by_symbol || g_str_has_prefix(target->symbol, "_Z")))
        binding.symbol = target->symbol;
    else
        binding.symbol = root_length ? hold(reader, g_strndup(binding.name, root_length)) : binding.name;

    if (target->is_defined && !reader->by_symbol && reader->file->header.e_type != ET_REL) {
        binding.address = target->address;
        binding.preemptible = target->by_symbol && is_variable && reader->file->header.e_type == ET_DYN;
        binding.has_address = !binding.preemptible;
    }
    if (binding.kind == HM_BINDING_GLOBAL)
        shape_global(reader, target, &binding);
    else
        shape_pointer(reader, record, &binding);
    return binding;
}

static const HmBinding *root_in_source_file(const Reader *reader, const char *source_file, const char *path)
{
    g_autofree char *root = g_strndup(path, hm_path_root_length(path));
    g_autofree char *key = pair_key(source_file, root);
    return g_hash_table_lookup(reader->roots, key);
}

/* A name means what it meant in its own source file, where it may be static. */
static void link_to_roots(const Reader *reader, const char *source_file, HmBinding *binding)
{
    const HmBinding *root = binding->is_path ? root_in_source_file(reader, source_file, binding->name) : NULL;
    if (root) {
        binding->symbol = root->symbol;
        binding->address = root->address;
        binding->has_address = root->has_address;
        binding->preemptible = root->preemptible;
    }
    root = binding->count_path ? root_in_source_file(reader, source_file, binding->count_path) : NULL;
    if (root)
        binding->count_address = root->address;
}

static int compare_bindings(const void *left, const void *right)
{
    const HmBinding *a = left, *b = right;
    return strcmp(a->name, b->name) ?: HM_ASCENDING(a->address, b->address) ?: HM_ASCENDING(a->kind, b->kind);
}

static bool add_bindings(Reader *reader, GArray *targets, GError **error)
{
    hm_table_targets_resolve(reader->file, targets);
    g_autoptr(GArray) bindings = g_array_new(FALSE, FALSE, sizeof(HmBinding));
    g_array_set_size(bindings, targets->len);
    for (guint i = 0; i < targets->len; i++) {
        const HmTableTarget *target = &g_array_index(targets, HmTableTarget, i);
        HmBinding *binding = &g_array_index(bindings, HmBinding, i);
        *binding = make_binding(reader, target);
        g_hash_table_insert(reader->roots, pair_key(target->record->strings[0], binding->name), binding);
    }
    for (guint i = 0; i < targets->len; i++)
        link_to_roots(reader, g_array_index(targets, HmTableTarget, i).record->strings[0],
                      &g_array_index(bindings, HmBinding, i));

    /* Compilers and linkers reorder records as they please. */
    g_array_sort(bindings, compare_bindings);
    for (guint i = 0; i < bindings->len; i++) {
        const HmBinding *binding = &g_array_index(bindings, HmBinding, i);
        if (!hm_layout_add_binding(reader->layout, binding, error))
            return false;
        if (binding->kind == HM_BINDING_GLOBAL && !binding->has_address &&
            binding->name[hm_path_root_length(binding->name)] != '\0')
            return hm_fail(error, HM_ERROR_INVALID,
                           "%s: HITMAP_GLOBAL(%s) has to go by symbol, so it must name a whole variable",
                           binding->origin, binding->name);
    }
    return true;
}

static bool add_records(Reader *reader, const GArray *records, GError **error)
{
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(HmTableTarget));
    g_autoptr(GPtrArray) fields = g_ptr_array_new();
    for (guint i = 0; i < records->len; i++) {
        HmTableRecord *record = &g_array_index(records, HmTableRecord, i);
        bool sound = true;
        if (record->kind == HM_TABLE_TYPE)
            sound = add_type(reader, record, error);
        else if (record->kind == HM_TABLE_NAME)
            sound = add_name(reader, record, error);
        else if (record->kind == HM_TABLE_BITS_CLEAR)
            g_hash_table_insert(reader->clear_instance, pair_key(record->strings[0], record->strings[1]),
                                record);
        else if (record->kind == HM_TABLE_GLOBAL || record->kind == HM_TABLE_POINTER)
            g_array_append_vals(targets, &(HmTableTarget){.record = record}, 1);
        else
            g_ptr_array_add(fields, record);
        if (!sound)
            return false;
    }
    for (guint i = 0; i < fields->len; i++)
        if (!add_field(reader, fields->pdata[i], error))
            return false;
    return add_bindings(reader, targets, error) && hm_layout_settle(reader->layout, error);
}

static HmLayout *read_layout(HmElfFile *file, bool by_symbol, GError **error)
{
    g_autoptr(GArray) records = hm_table_records_read(file, error);
    if (!records)
        return NULL;
    g_autoptr(HmLayout) layout = hm_layout_new();
    g_autoptr(GPtrArray) scratch = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) clear_instance = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) roots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Reader reader = {file, by_symbol, layout, scratch, clear_instance, roots};
    return add_records(&reader, records, error) ? g_steal_pointer(&layout) : NULL;
}

HmLayout *hm_layout_read(HmElfFile *file, GError **error)
{
    return read_layout(file, false, error);
}

HmLayout *hm_layout_read_by_symbol(HmElfFile *file, GError **error)
{
    return read_layout(file, true, error);
}
