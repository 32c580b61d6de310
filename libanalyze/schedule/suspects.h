/* The lines that may be contended and the instructions whose addresses are unknown. */
#pragma once

#include "schedule/plan.h"
#include "schedule/tuning.h"

#define HM_LEAST_SCORE 1.0 /* for a line to get a window */

/* How much attention something has earned, and had. */
typedef struct {
    double score; /* samples, weighted by how much they say */
    uint64_t last_seen;
    uint32_t windows;
    uint32_t round_start; /* the windows before its latest round */
    double score_when_watched;
    uint64_t last_watched;
} HmAttention;

enum {
    HM_MAX_VISITORS = 4
};

typedef struct {
    uint32_t pid, tid;
    uint64_t address; /* that it used, in its own process */
    uint64_t time;
} HmVisitor;

typedef struct {
    HmAttention attention;
    uint32_t used_words, written_words;
    HmVisitor visitors[HM_MAX_VISITORS]; /* the last threads sampled there, latest first */
    uint32_t code;                       /* of the last sample that was blamed on it, or 0 */
    bool is_exemplar;                    /* of its cause */
} HmSuspectLine;

/*
 * An instruction, as the cause of the samples on all its lines. Sharing that is spread over a thousand lines
 * makes none of them worth a window. So a few are made exemplars, which are watched as if they had all of its
 * samples.
 */
typedef struct {
    double score;
    uint64_t last_seen;
    uint32_t exemplars;
    bool is_confirmed; /* an exemplar was found contended */
    bool writes, has_several_threads;
    uint32_t last_tid;
    uint32_t stays;        /* samples on the same line as its thread's one before */
    uint32_t fast_samples; /* those of the fast clock */
} HmSuspectCause;

typedef struct {
    HmAttention attention;
    uint32_t pid, tid;
    uint64_t address;
    bool probed; /* a probe has caught it running */
} HmSuspectInstruction;

typedef struct {
    const HmTuning *tuning;
    uint32_t line_size;
    HmProgram *program;
    HmEvidence *evidence;
    HmMap *lines;        /* HmSuspectLine */
    HmMap *instructions; /* tid and code to HmSuspectInstruction */
    HmMap *causes;       /* code to HmSuspectCause */
    uint64_t samples;
    uint32_t fleeting_code; /* of the last cause that was found to be fleeting, or 0 */
    uint64_t next_revisit;
} HmSuspects;

HmSuspects *hm_suspects_new(HmProgram *program, const HmTuning *tuning, uint32_t line_size,
                            uint64_t sample_period);
void hm_suspects_free(HmSuspects *suspects);

void hm_suspects_add_sample(HmSuspects *suspects, const HmEvent *sample);
void hm_suspects_add_probe(HmSuspects *suspects, const HmEvent *probe);

/* NULL for a line on which no sample was blamed. */
HmSuspectCause *hm_suspects_cause_of(const HmSuspects *suspects, const HmSuspectLine *line);

/*
 * Whether several threads spend much time in an instruction that leaves each line too soon for a window, or
 * even for two samples of the steady clock.
 */
bool hm_suspects_are_fleeting(const HmSuspects *suspects);

/* Takes an access that a sample could not place, by the instruction at `address`. */
void hm_suspects_add_instruction(HmSuspects *suspects, const HmEvent *event, const HmAccess *access,
                                 uint64_t address);

/* Suspects the first lines of each bound object, since a plain store may never draw a sample. */
void hm_suspects_add_objects(HmSuspects *suspects, HmProcess *process, uint64_t now);

/* Forgets the least likely, when there are many. */
void hm_suspects_prune(HmSuspects *suspects, uint64_t now);
