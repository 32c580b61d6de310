/* The lines that may be contended and the instructions whose addresses are unknown. */
#pragma once

#include "base/time_units.h"
#include "schedule/plan.h"
#include "schedule/runners.h"

#define HM_FORGOTTEN_AFTER (3 * HM_SECOND) /* without a sample */
#define HM_LEAST_SCORE 1.0                 /* for a line to get a window */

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
} HmSuspectLine;

typedef struct {
    HmAttention attention;
    uint32_t pid, tid;
    uint64_t address;
    bool probed; /* a probe has caught it running */
} HmSuspectInstruction;

typedef struct {
    uint32_t line_size;
    HmProgram *program;
    HmEvidence *evidence;
    HmMap *lines;        /* HmSuspectLine */
    HmMap *instructions; /* tid and code to HmSuspectInstruction */
    uint64_t next_revisit;
} HmSuspects;

HmSuspects *hm_suspects_new(HmProgram *program, uint32_t line_size, uint64_t sample_period);
void hm_suspects_free(HmSuspects *suspects);

/* Takes an access of a sample or a probe. */
void hm_suspects_add_access(HmSuspects *suspects, const HmEvent *event, const HmAccess *access);

/* Takes an access that a sample could not place, by the instruction at `address`. */
void hm_suspects_add_instruction(HmSuspects *suspects, const HmEvent *event, const HmAccess *access,
                                 uint64_t address);

/* Suspects the first lines of each bound object, since a plain store may never draw a sample. */
void hm_suspects_add_objects(HmSuspects *suspects, HmProcess *process, uint64_t now);

/* Forgets the least likely, when there are many. */
void hm_suspects_prune(HmSuspects *suspects, uint64_t now);
