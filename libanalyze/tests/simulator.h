/*
 * The scheduler's second back end: a made-up program with known sharing, on a made-up machine. It writes the
 * recording that the watch source would, so a test can ask what the real analysis makes of it. Nothing here
 * reads a real clock.
 *
 * The threads are dealt out to the causes in turn. Each spends a part of its time on its cause's lines, and
 * the rest on the background's: half of those are its own, and the other half are read by all.
 */
#pragma once

#include "profile/profile.h"
#include "schedule/tuning.h"

typedef enum {
    SIMULATED_FALSE_SHARING, /* each thread updates a word of its own, and eight at most share a line */
    SIMULATED_TRUE_SHARING,
    SIMULATED_PADDED,  /* each thread has lines of its own */
    SIMULATED_BORDERS, /* likewise, but for the first two, which are falsely shared */
} SimulatedSharing;

/* What is 0 is off, or else 1. */
typedef struct {
    const char *name;
    uint32_t cpus;
    uint32_t allowed_cpus; /* by the program's affinity */
    bool has_smt;          /* CPUs 2n and 2n + 1 share a core, and pass lines cheaply */
    uint32_t threads, causes;
    uint32_t lines; /* for each cause, or for each eight of its threads. Each access picks one at random. */
    SimulatedSharing sharing;
    double part; /* of a thread's time that goes to its cause */
    uint32_t background_lines;
    uint64_t dwell; /* in place of picking at random, all move on to the next line after so long */
    uint64_t life;  /* of a thread, which another then replaces */
} SimulatedProgram;

typedef struct Simulator Simulator;

/* Borrows the tuning. */
Simulator *simulator_new(SimulatedProgram program, const HmTuning *tuning, uint32_t seed);
void simulator_free(Simulator *simulator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Simulator, simulator_free)

/* Runs on until so long after the start, and analyses the recording so far. */
HmProfile *simulator_run(Simulator *simulator, uint64_t until);

/* Runs until each cause has a finding with the right verdict. Returns when that was, or more than `limit`. */
uint64_t simulator_time_to_verdicts(Simulator *simulator, uint64_t limit);

/* By the machine's own books, as a part of the program's CPU time. */
double simulator_overhead(const Simulator *simulator);

uint32_t simulator_most_lines_in_a_window(const Simulator *simulator);
