/*
 * A window: a few milliseconds of hardware breakpoints on a few threads.
 *
 * Two things make it safe. Each breakpoint is a fresh event that the kernel itself stops after HM_TRAP_BUDGET
 * traps, and it is closed afterwards, never enabled again. And the window is short, because the kernel's own
 * accesses trap without spending that budget; the guardian sees to that if this process cannot.
 */
#pragma once

#include "schedule/window_plan.h"
#include "sources/perf/perf.h"

typedef struct {
    int leader; /* holds the ring, and starts the thread's breakpoints all at once */
    HmRing ring;
    int fds[HM_MAX_WATCHES];
    uint64_t ids[HM_MAX_WATCHES];
} HmThreadEvents;

typedef struct {
    HmWindowPlan aim; /* cut down to what could be opened */
    HmThreadEvents events[HM_MAX_WINDOW_THREADS];
    HmRecordFormat format;
    int failure; /* the errno of the last thread that got no breakpoint, unless it was exiting */
} HmWindow;

/* Opens and starts all that it can. False if that is nothing. */
bool hm_window_open(HmWindow *window, const HmWindowPlan *aim, uint64_t register_mask);

/* Ends the breakpoints and takes their records, which must leave the queue before the window goes. */
void hm_window_close(HmWindow *window, HmRecordQueue *records);

/* The watch that gave a record, or NULL. Works until the next opening. */
const HmWatchEvent *hm_window_watch_of(const HmWindow *window, const HmRecord *record);
