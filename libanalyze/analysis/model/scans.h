/* Counts the lines that scans read, in the arrays whose lines move between cores. */
#pragma once

#include "analysis/model/simulation.h"

typedef struct HmScans HmScans;

HmScans *hm_scans_new(const HmProfile *profile);

/* For a replay under another layout. It needs no first pass, as it has the arrays that the profile lists. */
HmScans *hm_scans_again(const HmProfile *profile);
void hm_scans_free(HmScans *scans);

/* In the first pass, with the scans as its context: finds the arrays. */
HmBusyLineHandler hm_scans_consider;

/* The number of an array that has bytes on the recorded line of `address`, or 0. */
uint8_t hm_scans_array_near(const HmScans *scans, const HmProcess *process, uint64_t address);

/* In the second pass: a read of `address`, which lies on simulated line `line`. */
void hm_scans_read(HmScans *scans, uint8_t number, const HmActor *actor, uint64_t address, uint32_t line);

/* In place of the second pass, for scans from hm_scans_again: all the reads of a batch. */
void hm_scans_run(HmScans *scans, HmSimulation *simulation, const HmBatch *batch);

/* Appends an HmArrayScans for each array that was scanned, most lines first. */
void hm_scans_finish(HmScans *scans, GArray *totals);
