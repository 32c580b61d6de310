/*
 * What watchpoints have shown of one thread's use of one line: which bytes it reads and writes, how often,
 * and which it leaves alone.
 *
 * Each watch falls silent after a budget of traps, so counts of traps are no rates. But until the first of a
 * thread's watches is spent, its traps are a faithful run of its accesses to the watched bytes. Only those
 * traps say how often one byte is used beside another, or that a byte is not used.
 */
#pragma once

#include <glib.h>

#include "events/event.h"

enum {
    HM_MIN_LINE_SIZE = 32,
    HM_MAX_LINE_SIZE = 256,
    HM_WORD = 8,         /* the most that one watchpoint covers */
    HM_MAX_SHARERS = 32, /* judging is quadratic in the threads, so the busiest stand for the rest */
};

typedef struct {
    uint32_t offset, size;
} HmSpan;

static inline bool hm_spans_overlap(HmSpan a, HmSpan b)
{
    return a.offset < b.offset + b.size && b.offset < a.offset + a.size;
}

/* Of faithful runs. */
typedef struct {
    uint32_t length; /* of the runs while this byte was watched, in traps of each run's busiest watch */
    uint32_t hits;   /* the traps that touched it */
    uint32_t reads, writes;
} HmRunTally;

typedef struct {
    HmRunTally all;
    HmRunTally contested; /* the part of that while the line went back and forth between CPUs */
    HmRunTally latest;    /* of the open run, until it is known to be contested */
    uint32_t exposure; /* faithful traps that came under a watch on it whose own traps could all be placed */
    uint32_t traps, read_traps, write_traps;
    /* Windows in which it was busy during the run, and those in which it was used, but hardly until
     * afterwards. */
    uint32_t kept_up, outrun;
    uint32_t watches, write_watches; /* read-write and write-only watches that have covered it */
    uint8_t unplaced_size;  /* the size of an access that may have touched it, 1 if unknown; 0 for no such
                               access */
    uint8_t unplaced_flags; /* HM_READ and HM_WRITE, of those accesses */
} HmByteEvidence;

typedef struct {
    uint32_t offset, size; /* size 0: the slot is not on this line */
    uint32_t flags, traps_left;
    uint32_t run_length, late_traps; /* its faithful traps, and its others */
    uint32_t exposure;               /* to take back, should a trap be unplaced */
    bool has_unplaced_trap;
    bool is_stuck; /* on an exclusive access, which its thread retries until the watch is spent */
} HmOpenWatch;

typedef struct {
    uint32_t thread; /* HmThread.index */
    uint32_t line_size;
    uint32_t traps;
    uint32_t plain_stores, quick_stores; /* traps of those, and of those that came soon after the last */
    uint64_t last_plain_store;
    bool had_company; /* it trapped in a window in which another thread did */
    /* The rest is of its latest window. */
    uint32_t window;
    bool faithful;
    bool was_stuck;
    uint32_t run_length;
    uint64_t run_end; /* the time of its last faithful trap */
    HmOpenWatch watches[HM_MAX_WATCHES];
    HmByteEvidence bytes[]; /* one for each of the line's */
} HmThreadEvidence;

typedef enum {
    HM_BYTE_UNKNOWN,
    HM_BYTE_UNUSED, /* watched, and used rarely or never */
    HM_BYTE_MAYBE,  /* an unplaced access may be here */
    HM_BYTE_READ,
    HM_BYTE_WRITTEN,
} HmByteUse;

/* How often a thread uses some bytes, where 1 is its busiest use of the line. An atomic update is only a
 * write, since it fetches the line once. */
typedef struct {
    float reads, writes;
} HmRates;

/* The caller frees it with g_free. */
HmThreadEvidence *hm_thread_evidence_new(uint32_t thread, uint32_t line_size);

/* The watch lies within the line. */
void hm_thread_add_watch(HmThreadEvidence *thread, const HmWatchEvent *watch);

/* The watch that the trap came from, or NULL if the thread has no such watch open. */
HmOpenWatch *hm_thread_open_watch(HmThreadEvidence *thread, const HmTrapEvent *trap);
void hm_thread_add_trap(HmThreadEvidence *thread, HmOpenWatch *watch, const HmAccess *access, uint64_t time);

/* The line has just gone between CPUs, which makes a run that was still going on at `since` a contested one.
 */
void hm_thread_mark_run_contested(HmThreadEvidence *thread, uint64_t since);

/* What the thread usually does with each byte, as an HmByteUse. */
void hm_thread_byte_uses(const HmThreadEvidence *thread, uint8_t *uses);

/* How often it uses each byte while the line is contended. */
void hm_thread_byte_rates(const HmThreadEvidence *thread, HmRates *rates);

/* Whether it was watched on that byte while busy with the line, and never once touched it. */
bool hm_thread_leaves_alone(const HmThreadEvidence *thread, uint32_t offset);

/* Whether it has trapped often enough for its byte uses to mean something. */
bool hm_thread_is_active(const HmThreadEvidence *thread);

/* Whether its plain stores to the line come about as fast as traps can show. */
bool hm_thread_keeps_storing(const HmThreadEvidence *thread);
