/* All that happens on a line that will be reported: who uses which bytes from where, and against whom. */
#pragma once

#include "analysis/model/fields.h"
#include "analysis/model/guards.h"
#include "analysis/model/ledger.h"
#include "analysis/model/simulation.h"
#include "analysis/model/tenures.h"

/* Some bytes of the line, as one instruction uses them. */
typedef struct {
    uint32_t code;
    uint16_t offset, size;
    uint32_t flags;
    uint32_t next;       /* at the same offset: its index plus one */
    uint32_t generation; /* in which it was named; 0 once a table names it */
    uint32_t ledger_entry;
    uint32_t last_thread;
    uint64_t last_time;
    uint64_t accesses, guarded; /* the second were made under the lock at `lock` */
    uint16_t lock;              /* as in HmHold */
    uint8_t field;              /* its number plus one, once it has been fetched here */
} HmSpot;

typedef struct {
    uint32_t spot, thread;
} HmSide;

/* What one thread's accesses at one spot have caused. */
typedef struct {
    uint64_t transfers, hitm;
    uint64_t proofs; /* transfers, made here or earlier, that this access showed to be true */
    uint64_t silent_stores, silent_transfers;
} HmTally;

/* The false transfers between two spots, and the threads that made the first of those transfers. */
typedef struct {
    HmSide written, other;
    uint64_t transfers;
} HmClash;

/* What one thread has done on the line. The arrays are indexed by spot. */
typedef struct {
    uint32_t thread, pid; /* numbers in order of creation */
    uint32_t room;
    uint32_t clash;                /* that its last transfer was counted in, pending proof */
    uint32_t next_rival;           /* the spot at which the next search for one begins */
    uint64_t last_use, last_write; /* times */
    HmHold hold;
    HmFetcher fetcher;
    uint64_t *accesses;
    HmTally *tallies;
} HmVisit;

typedef struct {
    HmLine *line; /* has only its place */
    HmSketch *sketch;
    HmCoherence counts; /* but for loads and stores, which the visits have */
    uint64_t contested; /* transfers between threads that were both alive */
    bool is_moved;      /* by a what-if */
    GArray *spots;      /* HmSpot */
    GArray *names;      /* HmName, by spot */
    uint32_t *by_offset;
    HmMap *visits;                           /* a thread to an HmVisit pointer */
    HmMap *clashes;                          /* two spots to HmClash */
    HmSide last_write, last_use, last_rival; /* the rival is the last use by a thread other than the last */
    HmGuards guards;
    HmFields *fields;
} HmDetail;

/* What the details of one analysis share. */
typedef struct {
    HmProfile *profile;
    HmLedger *ledger;
    HmSimulation *simulation;
} HmDetailing;

/* One slice of an access, and what came of it. */
typedef struct {
    const HmBatch *batch;
    const HmTraced *access;
    uint64_t address; /* as recorded */
    HmSlice slice;
    HmMiss miss;
    HmNeed need;
    bool writes;
    uint64_t time; /* the accesses before it */
} HmStep;

/* Adds a line to the profile. */
HmDetail *hm_detail_new(const HmDetailing *detailing, const HmStep *first);
void hm_detail_free(HmDetail *detail);

void hm_detail_add(HmDetail *detail, const HmDetailing *detailing, HmHolder *holder, const HmStep *step);

static inline const HmSpot *hm_detail_spot(const HmDetail *detail, size_t index)
{
    return &g_array_index(detail->spots, HmSpot, index);
}

static inline const HmVisit *hm_detail_visit(const HmDetail *detail, size_t index)
{
    return *(const HmVisit **)hm_map_value(detail->visits, index);
}

static inline uint64_t hm_visit_accesses(const HmVisit *visit, size_t spot)
{
    return spot < visit->room ? visit->accesses[spot] : 0;
}
