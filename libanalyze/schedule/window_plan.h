/* A window: a few milliseconds of hardware watchpoints on a few threads, as the scheduler asks for it. */
#pragma once

#include "events/event.h"

enum {
    HM_TRAP_BUDGET = 16,
    HM_MAX_WINDOW_THREADS = 32,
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

/* Gives each watch the window's number, its slot and its budget. */
static inline void hm_window_plan_number(HmWindowPlan *plan, uint32_t number)
{
    for (HmThreadPlan *thread = plan->threads; thread < plan->threads + plan->count; thread++)
        for (uint32_t slot = 0; slot < thread->count; slot++) {
            thread->watches[slot].window = number;
            thread->watches[slot].slot = slot;
            thread->watches[slot].budget = HM_TRAP_BUDGET;
        }
}
