/* Reads the pointers that tables bind, in each process that is busy, and records where they lead. */
#pragma once

#include "record/journal.h"

/* When a process's pointers are to be read next. Starts as zeros. */
typedef struct {
    uint64_t next_read, pause;
    guint most_set; /* the most that have led somewhere at one time */
} HmPointerSchedule;

/* Whether the process's tables bind any pointer. */
bool hm_pointers_are_bound(const HmJournal *journal, HmProcess *process);

/* Reads the pointers if it is time to. Returns true if what they point to has changed. */
bool hm_pointers_refresh(HmJournal *journal, HmProcess *process, HmPointerSchedule *schedule);
