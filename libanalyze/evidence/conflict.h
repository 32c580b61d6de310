/*
 * When a contended line is in conflict. Time spent on it while nobody writes, or while it has one user, is no
 * cost of the conflict, and no fix would save it.
 *
 * The evidence is thin: a plain store draws almost no samples, and windows are few. So a sample counts unless
 * it is shown not to, which can happen in three ways.
 *
 * - It lies in a quiet stretch of time. That is a run of samples with no rival's among them, or a run of
 * windows that found no rival, which is far longer than such runs usually are on this line.
 * - It is of a quiet instruction, one that windows have often seen at work and never with a rival. This tells
 *   apart phases that are too short for the first.
 * - The line has a crowd of users that draw samples whenever they run, and none of them drew one just then.
 */
#pragma once

#include "evidence/evidence.h"

typedef struct HmConflicts HmConflicts;

/* `evidence` has seen the whole recording. NULL if it has no line to which this applies. */
HmConflicts *hm_conflicts_new(const HmEvidence *evidence, uint32_t line_size, uint64_t sample_period);
void hm_conflicts_free(HmConflicts *conflicts);

/* Takes the samples, watches and traps of a further pass, and ignores the rest. */
void hm_conflicts_add(HmConflicts *conflicts, HmProgram *program, const HmEvent *event);
void hm_conflicts_finish(HmConflicts *conflicts);

/* After that, for the samples of yet another pass in order: whether this one's time is due to the conflict.
 */
bool hm_conflicts_include(HmConflicts *conflicts, HmKey line, const HmSighting *sample, uint32_t code);
