/*
 * What samples and watchpoints have shown of each cache line: who uses which bytes, who does not, and whether
 * they do so at the same time. The recorder consults it to aim the next window, and the analysis to judge.
 */
#pragma once

#include "program/program.h"

enum {
    HM_MIN_LINE_SIZE = 32,
    HM_MAX_LINE_SIZE = 256,
    HM_WORD = 8, /* the most that one watchpoint covers */
};

/*
 * Until the first of a thread's watches is spent, its traps are a faithful run of its accesses. Only such
 * traps say how often one byte is used beside another, or that a byte is left alone.
 */
typedef struct {
    uint32_t exposure;       /* faithful traps that came while this byte was watched */
    uint32_t sharp_exposure; /* those of them under a watch whose traps could all be placed */
    uint32_t hits;           /* those of them that touched it */
    uint32_t traps, write_traps;
    uint32_t watches, write_watches; /* read-write and write-only watches that have covered it */
    uint8_t blur; /* the size of an access that may have touched it, 1 if unknown; 0 for no such access */
    uint8_t blur_flags; /* HM_READ and HM_WRITE, of those accesses */
} HmByteEvidence;

typedef struct {
    uint32_t offset, size; /* size 0: the slot is not on this line */
    uint32_t flags, traps_left;
    uint32_t sharp_exposure; /* to take back, should a trap be unplaced */
    bool blurred;
    bool is_stuck; /* on an exclusive access, which its thread retries until the watch is spent */
} HmOpenWatch;

typedef struct {
    uint32_t thread; /* HmThread.index */
    uint32_t traps;
    bool had_company; /* it trapped in a window in which another thread did */
    uint32_t window;
    bool faithful;
    bool was_stuck; /* in this window */
    HmOpenWatch watches[HM_MAX_WATCHES];
    HmByteEvidence bytes[]; /* one for each of the line's */
} HmThreadEvidence;

typedef struct {
    uint32_t offset, size;
} HmSpan;

static inline bool hm_spans_overlap(HmSpan a, HmSpan b)
{
    return a.offset < b.offset + b.size && b.offset < a.offset + a.size;
}

/* A sample or a trap. */
typedef struct {
    uint32_t thread, cpu;
    uint64_t time;
    HmSpan span;
    bool writes;
    /* With --heap: the allocation that it was in, and that one's part of the line. */
    bool freed; /* only just */
    uint32_t block;
    uint64_t block_address;
    HmSpan block_span;
} HmSighting;

enum {
    HM_RECENT_TRAPS = 8,
    HM_FOLLOWED_WORDS = 8,
};

typedef struct {
    GPtrArray *threads;                             /* HmThreadEvidence */
    uint32_t windows;                               /* in which it was watched */
    uint32_t active_windows;                        /* with a trap */
    uint32_t bounced_windows;                       /* in which it went back and forth between CPUs */
    uint32_t window, window_traps, window_handoffs; /* of the latest */
    uint32_t handoffs;                              /* of the line between CPUs, in all windows */
    uint32_t same_byte_handoffs;                    /* traps on bytes that another CPU had just used */
    uint32_t same_byte_returns; /* those of them on bytes that this thread had used just before that */
    HmSighting recent_traps[HM_RECENT_TRAPS]; /* latest first */
    uint32_t exposed_writes;  /* made while a thread on another CPU had a watch on those bytes */
    uint32_t answered_writes; /* those of them whose bytes that CPU then used */
    HmSighting unanswered[HM_FOLLOWED_WORDS]; /* the latest of each word */
    uint64_t last_write_time;
    bool written;
} HmWatchEvidence;

enum {
    HM_REMEMBERED_THREADS = 5,
    HM_OVERLAPS_TO_CONFIRM = 8,
};

typedef struct {
    uint32_t samples;  /* whose time may belong to it */
    uint32_t overlaps; /* times that one thread was sampled on it while another stayed on it */
    uint32_t same_byte_overlaps;
    uint32_t thread_count, threads[HM_REMEMBERED_THREADS]; /* the first few that were sampled on or near it */
    bool written, several_cpus;
    bool moved_at_some_time; /* of the recording, where this evidence is of only a range of it */
    HmSighting last_sample;
    HmWatchEvidence *watched; /* NULL until it is */
} HmLineEvidence;

typedef enum {
    HM_STANDING_QUIET,     /* one thread, one CPU or no writer, as far as is known */
    HM_STANDING_IN_TURNS,  /* watched: shared and written, but not at the same time */
    HM_STANDING_SUSPECT,   /* may be contended */
    HM_STANDING_CONTENDED, /* watched, and seen to be */
} HmStanding;

typedef enum {
    HM_BYTE_UNKNOWN,
    HM_BYTE_UNUSED, /* watched, and used rarely or never */
    HM_BYTE_MAYBE,  /* an unplaced access may be here */
    HM_BYTE_READ,
    HM_BYTE_WRITTEN,
} HmByteUse;

typedef struct HmEvidence HmEvidence;

HmEvidence *hm_evidence_new(uint32_t line_size, uint64_t sample_period);
void hm_evidence_free(HmEvidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmEvidence, hm_evidence_free)

/* Takes samples, watches and traps, in order of time, and ignores the rest. */
void hm_evidence_add(HmEvidence *evidence, HmProgram *program, const HmEvent *event);

/* HmLineEvidence by line. Callers may remove entries. */
HmMap *hm_evidence_lines(const HmEvidence *evidence);

HmStanding hm_line_standing(const HmLineEvidence *line);

/* Whether the watches have shown it to be free of contention. */
bool hm_line_is_cleared(const HmLineEvidence *line);

/* Both give NULL for a thread that was never watched on the line. */
HmThreadEvidence *hm_watched_thread(const HmWatchEvidence *watched, uint32_t thread);
const HmThreadEvidence *hm_line_thread(const HmLineEvidence *line, uint32_t thread);

/* What the thread usually does with each byte, as an HmByteUse. */
void hm_thread_byte_uses(const HmThreadEvidence *thread, uint32_t line_size, uint8_t *uses);

/* Whether it was watched on that byte while busy with the line, and never once touched it. */
bool hm_thread_leaves_alone(const HmThreadEvidence *thread, uint32_t offset);

/* Whether it has trapped often enough for its byte uses to mean something. */
bool hm_thread_is_active(const HmThreadEvidence *thread);

/* A thread that only ever had the line to itself, such as the one that set it up, is no party to the fight.
 */
bool hm_thread_is_party(const HmWatchEvidence *watched, const HmThreadEvidence *thread);
