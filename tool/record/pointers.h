/* Reads the pointers that tables bind, in each process that is busy, and records where they lead. */
#pragma once

#include "record/journal.h"

/* How a process's pointers stand. Starts as zeros. */
typedef struct {
    uint64_t next_read, pause;
    guint most_set; /* the most that have led somewhere at one time */
} HmPointerSchedule;

/* Whether the process's tables bind any. */
bool hm_pointers_are_bound(const HmJournal *journal, HmProcess *process);

/* Reads them if they are due. True if what they lead to has changed. */
bool hm_pointers_refresh(HmJournal *journal, HmProcess *process, HmPointerSchedule *schedule);
