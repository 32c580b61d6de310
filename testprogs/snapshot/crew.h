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

/* The members are the backends, and then the buffer pool's reclaimer if it has one. */
unsigned crew_size(const Crew *crew);

typedef struct {
    char text[32];
} MemberName;

MemberName crew_member_name(const Crew *crew, unsigned member);

/* A member's whole life. */
bool crew_run_member(const Crew *crew, unsigned member);

void crew_open_gate(Crew *crew);
void crew_stop(const Crew *crew);

/* For a timed job. Returns false once the time is up. */
bool crew_time_left(const Crew *crew, struct timespec *left);

/* Both open the gate, even when they fail. */
bool crew_run_threads(Crew *crew);
bool crew_run_processes(Crew *crew);
