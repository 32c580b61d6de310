/* Checks on layout tables, each made as early in a recording as it can be. */
#pragma once

#include "record/recorder.h"

/* The executables' own tables must be sound, and agree with those given. Those without any go to
 * `extraction`, if that is not NULL. */
bool hm_tables_check_before_start(const HmRecordOptions *options, HmExtraction *extraction, GError **error);

/* The binaries met so far must have every symbol that the given tables bind. */
bool hm_tables_check_symbols(const HmRecordOptions *options, const HmJournal *journal, GError **error);

/* Warns of libraries' tables that turned out to disagree, and of paths that lead nowhere. */
void hm_tables_note_problems(HmJournal *journal);
