/* Where the recorder's events go: into the file, and into its own picture of the program. */
#pragma once

#include "events/writer.h"
#include "program/program.h"

typedef struct HmExtraction HmExtraction;

typedef struct {
    HmWriter *writer;
    HmProgram *program;
    uint64_t began;          /* by hm_now */
    uint64_t now;            /* of the record in hand, since `began`; new events are stamped with it */
    uint64_t delay;          /* no sample is to be taken until then */
    bool command_has_exited; /* what still runs would have lived on without hitmap */
    GHashTable *notes;
    HmExtraction *extraction; /* borrowed; NULL unless DWARF is to make tables */
    HmEventSink observer;     /* if set, gets each event first. It may change it, and add others before it. */
} HmJournal;

HmJournal *hm_journal_new(int fd, const char *name);
void hm_journal_free(HmJournal *journal);

/* Moves `now` forward to a time by hm_now. */
void hm_journal_advance(HmJournal *journal, uint64_t time);

/* Sets the event's time. */
void hm_journal_add(HmJournal *journal, HmEvent *event);

HmEventSink hm_journal_sink(HmJournal *journal);

/* A sentence on something that limits the evidence. It is printed as a warning, and kept for the report. */
void hm_journal_note(HmJournal *journal, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same for something unseen that rules out an all-clear. `format` makes a clause, and `remedy` is a
 * sentence. */
void hm_journal_gap(HmJournal *journal, const char *remedy, const char *format, ...) G_GNUC_PRINTF(3, 4);
