/*
 * What carries out the scheduler's actions: perf events on a real program, or a simulated machine. A back end
 * passes whatever it sees to hm_scheduler_add.
 */
#pragma once

#include "schedule/scheduler.h"

typedef struct {
    /* Fills in all but the outcome. */
    void (*describe)(void *backend, HmSituation *situation);
    void (*drain)(void *backend);
    void (*set_clock)(void *backend, HmClock clock);
    HmOutcome (*open_window)(void *backend, HmWindowPlan *window);
    /* Passes on the window's watches. Its traps come with the next draining. */
    void (*close_window)(void *backend);
    void (*gauge)(void *backend, HmWorkload *workload);
    /* Needed only by one that says that it may detach. */
    HmOutcome (*detach)(void *backend);
    void (*attach)(void *backend);
} HmBackend;

/* Carries out all that is due, and returns the time of the next step. */
uint64_t hm_backend_step(const HmBackend *operations, void *backend, HmScheduler *scheduler);

/* Closes the window now, if one is open. */
void hm_backend_stand_down(const HmBackend *operations, void *backend, HmScheduler *scheduler);
