#include "program/automatic_tables.h"

#include <string.h>

#include "base/error.h"
#include "base/order.h"
#include "dwarf/debug_file.h"
#include "dwarf/extract.h"
#include "elf/lookup.h"

enum {
    BLOCK = 256, /* the largest line, so that the neighbours of what was written get names too */
};

typedef struct {
    char *path, *build_id;
    bool is_system_library;
    char *tables;  /* the last JSON that the recording has for it */
    HmMap *blocks; /* the set of written blocks, by link-time address */
} Binary;

struct HmLateTables {
    GHashTable *binaries; /* id to Binary */
    GHashTable *given;    /* the build ids that given tables bind */
    bool wants_all;
};

static void free_binary(void *data)
{
    Binary *binary = data;
    g_free(binary->path);
    g_free(binary->build_id);
    g_free(binary->tables);
    hm_map_free(binary->blocks);
    g_free(binary);
}

bool hm_is_system_library(const char *path)
{
    return (g_str_has_prefix(path, "/usr/lib") || g_str_has_prefix(path, "/lib") ||
            strstr(path, "/libhitmap-heap.")) &&
           strstr(strrchr(path, '/'), ".so");
}

static void add_given(HmLateTables *late, const HmLayout *given)
{
    for (size_t i = 0; given && i < hm_layout_binding_count(given); i++)
        if (hm_layout_binding(given, i)->build_id)
            g_hash_table_add(late->given, g_strdup(hm_layout_binding(given, i)->build_id));
}

bool hm_late_tables_were_given(const HmLateTables *late, const char *build_id)
{
    return build_id && g_hash_table_contains(late->given, build_id);
}

HmLateTables *hm_late_tables_new(const HmLayout *given)
{
    HmLateTables *late = g_new0(HmLateTables, 1);
    late->binaries = g_hash_table_new_full(NULL, NULL, NULL, free_binary);
    late->given = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_given(late, given);
    return late;
}

void hm_late_tables_free(HmLateTables *late)
{
    if (!late)
        return;
    g_hash_table_unref(late->binaries);
    g_hash_table_unref(late->given);
    g_free(late);
}

static Binary *find_binary(const HmLateTables *late, uint32_t id)
{
    return g_hash_table_lookup(late->binaries, GUINT_TO_POINTER(id));
}

static void add_binary(HmLateTables *late, const HmBinaryEvent *event)
{
    Binary *binary = g_new0(Binary, 1);
    binary->path = g_strdup(event->path ?: "");
    binary->build_id = g_strdup(event->build_id);
    binary->is_system_library = hm_is_system_library(binary->path);
    binary->blocks = hm_map_new(1, NULL);
    g_hash_table_insert(late->binaries, GUINT_TO_POINTER(event->id), binary);
}

/* Every program writes to the C library's globals. Those count only once a watchpoint has been spent on them.
 */
static void note_access(HmLateTables *late, const HmProgram *program, const HmEvent *event,
                        const HmAccess *access)
{
    /* The hardware samples a line's loads and its stores apart, so either may be all that is seen. */
    bool may_be_written = access->flags & HM_WRITE || event->kind == HM_EVENT_MEMORY_SAMPLE;
    const HmProcess *process = may_be_written ? hm_program_live_process(program, event->pid) : NULL;
    for (guint i = 0; process && i < process->loads->len; i++) {
        const HmLoad *load = &g_array_index(process->loads, HmLoad, i);
        uint64_t linked = access->address - load->bias;
        Binary *binary = linked >= load->binary->start && linked < load->binary->end
                             ? find_binary(late, load->binary->id)
                             : NULL;
        if (binary && (event->kind == HM_EVENT_TRAP || !binary->is_system_library))
            hm_map_get(binary->blocks, (HmKey){0, linked / BLOCK});
    }
}

void hm_late_tables_see(HmLateTables *late, const HmProgram *program, const HmEvent *event)
{
    Binary *binary;
    if (event->kind == HM_EVENT_SAMPLE) {
        for (uint32_t i = 0; i < event->sample.accesses.count; i++)
            note_access(late, program, event, &event->sample.accesses.items[i]);
    } else if (event->kind == HM_EVENT_TRAP || event->kind == HM_EVENT_PROBE) {
        note_access(late, program, event, &event->trap.access);
    } else if (event->kind == HM_EVENT_MEMORY_SAMPLE) {
        note_access(late, program, event, &event->memory.access);
    } else if (event->kind == HM_EVENT_TABLES && !event->tables.binary) {
        g_autoptr(HmLayout) given = hm_layout_from_json(event->tables.json, NULL);
        add_given(late, given);
    } else if (event->kind == HM_EVENT_BINARY && !find_binary(late, event->binary.id)) {
        add_binary(late, &event->binary);
    } else if (event->kind == HM_EVENT_TABLES && (binary = find_binary(late, event->tables.binary))) {
        g_free(binary->tables);
        binary->tables = g_strdup(event->tables.json);
    }
}

void hm_late_tables_want_all(HmLateTables *late)
{
    late->wants_all = true;
}

bool hm_late_tables_are_wanted(const HmLateTables *late, uint32_t binary)
{
    const Binary *known = find_binary(late, binary);
    return known && hm_map_size(known->blocks) > 0;
}

static int compare_blocks(const void *a, const void *b)
{
    return HM_ASCENDING(*(const uint64_t *)a, *(const uint64_t *)b);
}

char *hm_late_tables_choose(const HmLateTables *late, uint32_t binary, const HmLayout *extracted,
                            size_t pointers)
{
    const Binary *known = find_binary(late, binary);
    g_autoptr(GArray) blocks = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t i = 0; known && i < hm_map_size(known->blocks); i++)
        g_array_append_vals(blocks, &(uint64_t){hm_map_key(known->blocks, i).low}, 1);
    g_array_sort(blocks, compare_blocks);

    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (size_t i = 0, pointers_met = 0; i < hm_layout_binding_count(extracted); i++) {
        const HmBinding *binding = hm_layout_binding(extracted, i);
        uint64_t last = binding->address + binding->element_size * binding->count - 1;
        const uint64_t *block = hm_last_starting_by(blocks, last / BLOCK);
        if (binding->kind == HM_BINDING_POINTER
                ? pointers_met++ < pointers
                : late->wants_all || (block && *block >= binding->address / BLOCK))
            g_ptr_array_add(chosen, (void *)binding);
    }
    g_autoptr(HmLayout) subset = hm_layout_subset(extracted, NULL, chosen, false);
    return chosen->len ? hm_layout_to_json(subset) : NULL;
}

HmLayout *hm_extract_within(HmElfFile *file, uint64_t *budget, GError **error)
{
    if (!hm_can_extract())
        return hm_layout_new();
    g_autoptr(HmElfFile) separate = hm_dwarf_size(file) ? NULL : hm_debug_file_open(file);
    uint64_t size = hm_dwarf_size(separate ?: file);
    if (size > *budget) {
        hm_fail(error, HM_ERROR_UNSUPPORTED,
                "%s has too much DWARF to read in passing; give --layout what hitmap extract makes of it",
                file->name);
        return NULL;
    }
    *budget -= size;
    g_autoptr(HmExtractor) extractor = hm_extractor_new(HM_EXTRACT_BOUND_TYPES);
    return !size || hm_extractor_add(extractor, file, error) ? hm_extractor_finish(extractor, error) : NULL;
}

void hm_note_extraction_failure(const HmEventSink *notes, const GError *error)
{
    hm_emit_note(notes, "Some globals have no field names: %s.", error->message);
}

static void complete_binary(HmLateTables *late, uint32_t id, uint64_t *budget, const HmEventSink *notes)
{
    Binary *binary = find_binary(late, id);
    if (binary->tables || !hm_late_tables_are_wanted(late, id) ||
        hm_late_tables_were_given(late, binary->build_id))
        return;
    g_autoptr(HmFound) found = hm_find_file("/", binary->path);
    g_autoptr(HmElfFile) file = found ? hm_found_open(found, binary->path, NULL, NULL) : NULL;
    g_autofree char *build_id = file ? hm_elf_build_id(file) : NULL;
    if (!build_id || g_strcmp0(build_id, binary->build_id) != 0)
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(HmLayout) extracted = hm_extract_within(file, budget, &error);
    if (extracted)
        binary->tables = hm_late_tables_choose(late, id, extracted, 0);
    if (error)
        hm_note_extraction_failure(notes, error);
}

static int compare_ids(const void *a, const void *b)
{
    return HM_ASCENDING(GPOINTER_TO_UINT(a), GPOINTER_TO_UINT(b));
}

void hm_late_tables_complete(HmLateTables *late, const HmEventSink *notes)
{
    uint64_t budget = HM_REPORT_DWARF_BUDGET;
    g_autoptr(GList) ids = g_list_sort(g_hash_table_get_keys(late->binaries), compare_ids);
    for (const GList *id = ids; id; id = id->next)
        complete_binary(late, GPOINTER_TO_UINT(id->data), &budget, notes);
}

const char *hm_late_tables_of(const HmLateTables *late, uint32_t binary)
{
    const Binary *known = find_binary(late, binary);
    return known ? known->tables : NULL;
}
