/* The result of an analysis. Renderers print it and compute nothing of their own. Shares are parts of 1. */
#pragma once

#include "contention/verdict.h"
#include "program/names.h"
#include "recording/reader.h"

/* What one thread does with some bytes of a line, from one instruction. */
typedef struct {
    HmSpan span;
    bool size_known;
    bool approximate; /* the access lies somewhere in the span */
    uint32_t flags;   /* HM_READ, HM_WRITE, HM_ATOMIC */
    HmName name;
    uint32_t thread, pid, tid;
    const char *thread_name;
    uint32_t code;
    const char *function, *binary, *file; /* NULL when unknown */
    uint64_t code_address;
    uint32_t source_line;
    uint64_t reads, writes; /* traps */
    uint64_t samples;
    double share;
} HmUse;

typedef struct {
    const HmUse *first, *second; /* examples of each side; the first is written */
    bool second_written;
    HmSharing sharing;
    double weight; /* its part of the line's cost */
} HmFieldPair;

typedef struct {
    uint32_t id;
    uint32_t pid;
    uint64_t address; /* in that process */
    const char *mapping;
    bool shared_mapping;
    const char *title;  /* "slots[0..3]" */
    GPtrArray *objects; /* names */
    HmSharing sharing;
    double share;
    double deferred_share; /* the part of `share` that was spent at a later fence */
    double probed_share;   /* the part whose address a probe supplied */
    bool has_plain_stores;
    double later_atomics_share;         /* what the threads that make them spend on uncontended atomics */
    const char *later_atomics_function; /* where most of that is */
    uint64_t samples;
    uint32_t threads, cpus;
    uint32_t windows, bounced_windows;
    bool moved;        /* it was seen going back and forth between CPUs */
    GArray *uses;      /* HmUse, by offset, thread and code */
    GArray *pairs;     /* HmFieldPair, heaviest first */
    GPtrArray *advice; /* sentences */
} HmLine;

typedef struct {
    const char *type, *field; /* the field is NULL for bytes that no table lists */
    double share;             /* on all lines but those shown to be uncontended */
    double contended_share;   /* on lines that have a verdict */
    uint32_t lines;           /* that have a verdict */
} HmFieldTotal;

typedef struct {
    const char *type;
    double share, contended_share;
} HmTypeTotal;

typedef struct {
    uint64_t samples;
    uint64_t lost; /* records of any kind that the kernel dropped */
    uint64_t
        unresolved; /* samples in code that could not be decoded, or after an access of unknown address */
    uint64_t windows, traps;
    uint32_t threads, cpus; /* that were sampled */
    uint32_t contended_lines, suspect_lines;
    uint32_t cleared_lines;  /* watched, and found uncontended */
    uint32_t lines_in_turns; /* of those, shared and written at different times */
    double contended_share;
} HmTotals;

typedef struct {
    GStringChunk *strings;
    const char *source, *command;
    uint32_t line_size;
    bool complete;
    bool ignored_pointers; /* the tables given to the analysis bind pointers, which it cannot read */
    double seconds;
    HmTotals totals;
    GPtrArray *lines; /* HmLine, by share */
    GArray *fields;   /* HmFieldTotal, by share */
    GArray *types;    /* HmTypeTotal, by share */
    GPtrArray *notes; /* sentences on what limits the evidence */
} HmProfile;

typedef struct {
    uint32_t line_size;     /* 0 for the recording's; else as hm_line_size_is_valid allows */
    const HmLayout *tables; /* more tables, or NULL */
} HmAnalysisOptions;

bool hm_line_size_is_valid(uint64_t size);

HmProfile *hm_analyze(HmReader *recording, const HmAnalysisOptions *options, GError **error);

HmProfile *hm_profile_new(void);
void hm_profile_free(HmProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmProfile, hm_profile_free)

HmLine *hm_line_new(void);

static inline HmUse *hm_line_use(const HmLine *line, size_t index)
{
    return &g_array_index(line->uses, HmUse, index);
}
