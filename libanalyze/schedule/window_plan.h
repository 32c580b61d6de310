/* A window: a few milliseconds of hardware watchpoints on a few threads, as the scheduler asks for it. */
#pragma once

#include "events/event.h"

enum {
    HM_TRAP_BUDGET = 16,
    HM_MAX_WINDOW_THREADS = 10,
};

typedef struct {
    uint32_t pid, tid;
    uint32_t count;
    /* Most wanted first. For a probe, only the address of the instruction. */
    HmWatchEvent watches[HM_MAX_WATCHES];
} HmThreadPlan;

typedef struct {
    bool is_probe;
    uint64_t length; /* nanoseconds */
    uint32_t count;
    HmThreadPlan threads[HM_MAX_WINDOW_THREADS];
} HmWindowPlan;
