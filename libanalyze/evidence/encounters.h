/* For each window on one line, and each instruction that trapped in it: whether it met a rival. */
#pragma once

#include "evidence/evidence.h"

typedef struct {
    uint64_t time;
    bool met_rival; /* else it was calm: a thread was busy with the line, and nobody fought it */
} HmWindowResult;

typedef struct HmEncounters HmEncounters;

/* Borrows `evidence`, which has seen the whole recording. */
HmEncounters *hm_encounters_new(const HmLineEvidence *evidence, uint32_t line_size);
void hm_encounters_free(HmEncounters *encounters);

/* Takes a watch or a trap on the line. */
void hm_encounters_add(HmEncounters *encounters, HmProgram *program, const HmEvent *event);

/* For a time that is known to be calm without a window. */
void hm_encounters_add_calm(HmEncounters *encounters, uint64_t time);

/* Returns an HmWindowResult for each window that showed either, in order of time. */
const GArray *hm_encounters_finish(HmEncounters *encounters);

/* After that: whether the instruction runs only while the line is not in conflict. */
bool hm_encounters_code_is_quiet(const HmEncounters *encounters, uint32_t code);
