/* What launch.c shares with the two ways of running a backend. */
#pragma once

#include "launch.h"

#include <time.h>

typedef struct {
    const Engine *engine;
    const Job *job;
    int gate_read, gate_write; /* a pipe; closing its write end starts every backend at once */
    double started;            /* on the monotonic clock */
} Crew;

/* A backend's whole life. */
bool crew_run_backend(const Crew *crew, unsigned backend);

void crew_open_gate(Crew *crew);
void crew_stop(const Crew *crew);

/* For a timed job. Returns false once the time is up. */
bool crew_time_left(const Crew *crew, struct timespec *left);

/* Both open the gate, even when they fail. */
bool crew_run_threads(Crew *crew);
bool crew_run_processes(Crew *crew);
