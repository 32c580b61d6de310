#include "record/extraction.h"

#include "program/automatic_tables.h"

/* How many bytes of .debug_info may be read before, during and after the run, for all binaries together. */
enum {
    BUDGET_BEFORE = 4 << 20,
    BUDGET_WHILE_RUNNING = 512 << 10,
    BUDGET_AFTER = 8 << 20,
    MOST_POINTERS = 128, /* of one binary: each is read again and again, in every process */
};

typedef struct {
    char *path, *build_id;
    HmLayout *tables; /* NULL if there was too much DWARF */
} Prepared;

typedef struct {
    uint32_t id;
    const HmImage *image;
    HmLayout *tables; /* NULL until its DWARF is read */
} Binary;

struct HmExtraction {
    HmLateTables *late;
    GArray *prepared, *binaries;
    uint64_t budget_before, budget_while_running;
    bool (*is_wanted_whole)(const HmElfFile *file);
};

static void clear_prepared(void *data)
{
    Prepared *prepared = data;
    g_free(prepared->path);
    g_free(prepared->build_id);
    hm_layout_free(prepared->tables);
}

static void clear_binary(void *binary)
{
    hm_layout_free(((Binary *)binary)->tables);
}

HmExtraction *hm_extraction_new(const HmLayout *given)
{
    HmExtraction *extraction = g_new(HmExtraction, 1);
    *extraction = (HmExtraction){hm_late_tables_new(given),
                                 g_array_new(FALSE, FALSE, sizeof(Prepared)),
                                 g_array_new(FALSE, FALSE, sizeof(Binary)),
                                 BUDGET_BEFORE,
                                 BUDGET_WHILE_RUNNING,
                                 NULL};
    g_array_set_clear_func(extraction->prepared, clear_prepared);
    g_array_set_clear_func(extraction->binaries, clear_binary);
    return extraction;
}

void hm_extraction_free(HmExtraction *extraction)
{
    if (!extraction)
        return;
    hm_late_tables_free(extraction->late);
    g_array_unref(extraction->prepared);
    g_array_unref(extraction->binaries);
    g_free(extraction);
}

void hm_extraction_take_whole(HmExtraction *extraction, bool (*is_wanted)(const HmElfFile *file))
{
    extraction->is_wanted_whole = is_wanted;
    extraction->budget_while_running = HM_REPORT_DWARF_BUDGET;
    hm_late_tables_want_all(extraction->late);
}

static Prepared *find_prepared(const HmExtraction *extraction, const char *path, const char *build_id)
{
    for (guint i = 0; i < extraction->prepared->len; i++) {
        Prepared *prepared = &g_array_index(extraction->prepared, Prepared, i);
        if (g_str_equal(prepared->path, path) && g_str_equal(prepared->build_id, build_id))
            return prepared;
    }
    return NULL;
}

void hm_extraction_prepare(HmExtraction *extraction, HmElfFile *file)
{
    g_autofree char *build_id = hm_elf_build_id(file) ?: g_strdup("");
    if (find_prepared(extraction, file->name, build_id) ||
        hm_late_tables_were_given(extraction->late, build_id))
        return;
    Prepared prepared = {g_strdup(file->name), g_steal_pointer(&build_id),
                         hm_extract_within(file, &extraction->budget_before, NULL)};
    g_array_append_val(extraction->prepared, prepared);
}

void hm_extraction_see(HmJournal *journal, const HmEvent *event)
{
    if (journal->extraction)
        hm_late_tables_see(journal->extraction->late, journal->program, event);
}

static void record_tables(HmJournal *journal, const Binary *binary, size_t pointers)
{
    g_autofree char *json = binary->tables ? hm_late_tables_choose(journal->extraction->late, binary->id,
                                                                   binary->tables, pointers)
                                           : NULL;
    if (json)
        hm_journal_add(journal, &(HmEvent){.kind = HM_EVENT_TABLES, .tables = {binary->id, json}});
}

void hm_extraction_add_binary(HmJournal *journal, uint32_t id, const HmImage *image)
{
    HmExtraction *extraction = journal->extraction;
    if (!extraction || hm_late_tables_of(extraction->late, id) ||
        hm_late_tables_were_given(extraction->late, image->build_id) ||
        (extraction->is_wanted_whole && !extraction->is_wanted_whole(image->file)))
        return;
    Prepared *prepared = find_prepared(extraction, image->file->name, image->build_id);
    Binary binary = {id, image, prepared ? g_steal_pointer(&prepared->tables) : NULL};
    if (!binary.tables && !hm_is_system_library(image->file->name))
        binary.tables = hm_extract_within(image->file, &extraction->budget_while_running, NULL);
    g_array_append_val(extraction->binaries, binary);
    record_tables(journal, &binary, MOST_POINTERS);
}

void hm_extraction_finish(HmJournal *journal)
{
    HmExtraction *extraction = journal->extraction;
    uint64_t budget = BUDGET_AFTER;
    for (guint i = 0; extraction && i < extraction->binaries->len; i++) {
        Binary *binary = &g_array_index(extraction->binaries, Binary, i);
        if (!hm_late_tables_are_wanted(extraction->late, binary->id))
            continue;
        size_t pointers = binary->tables ? MOST_POINTERS : 0;
        binary->tables = binary->tables ?: hm_extract_within(binary->image->file, &budget, NULL);
        record_tables(journal, binary, pointers);
    }
}
