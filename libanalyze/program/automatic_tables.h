/*
 * Tables for a recorded binary that has DWARF and none of its own. Reading DWARF takes too long to do between
 * samples, and most of it describes memory that nobody writes. So tables are made afterwards, for the globals
 * that were written, and a replay brings them forward to the moment when their binary was loaded.
 */
#pragma once

#include "program/program.h"

enum {
    HM_REPORT_DWARF_BUDGET = 128 << 20 /* bytes of .debug_info, of which some 12 MiB are read in a second */
};

typedef struct HmLateTables HmLateTables;

/* `given` is the tables given apart from the program, or NULL. */
HmLateTables *hm_late_tables_new(const HmLayout *given);
void hm_late_tables_free(HmLateTables *late);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmLateTables, hm_late_tables_free)

/* Takes every event, once `program` has had it. */
void hm_late_tables_see(HmLateTables *late, const HmProgram *program, const HmEvent *event);

/* Whether tables that were extracted from this build beforehand have been given. */
bool hm_late_tables_were_given(const HmLateTables *late, const char *build_id);

/* From now on hm_late_tables_choose takes every global, written or not. */
void hm_late_tables_want_all(HmLateTables *late);

/* Whether some static data of the binary was seen to be written. */
bool hm_late_tables_are_wanted(const HmLateTables *late, uint32_t binary);

/* The part of a binary's extracted tables that binds the globals on or near written lines, and up to
 * `pointers` of its pointers, as JSON. NULL if that is nothing. */
char *hm_late_tables_choose(const HmLateTables *late, uint32_t binary, const HmLayout *extracted,
                            size_t pointers);

/* For a report: extracts what the recording lacks, from binaries that still have the recorded build id. What
 * it has to leave out becomes a note. */
void hm_late_tables_complete(HmLateTables *late, const HmEventSink *notes);

/* The last tables that the binary got, as JSON, or NULL. */
const char *hm_late_tables_of(const HmLateTables *late, uint32_t binary);

/* Every program uses the system's libraries, and seldom contends in their globals. */
bool hm_is_system_library(const char *path);

/*
 * A file's bindings and the types that they need; empty without DWARF. Takes the DWARF's size from `budget`,
 * and fails with HM_ERROR_UNSUPPORTED if too little is left.
 */
HmLayout *hm_extract_within(HmElfFile *file, uint64_t *budget, GError **error);

/* Notes why a binary's globals have no field names. */
void hm_note_extraction_failure(const HmEventSink *notes, const GError *error);
