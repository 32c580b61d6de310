/* Deals out the samples' time: to the uses of each line that will be reported, and to types and fields. */
#pragma once

#include "analysis/watch/gaps.h"
#include "analysis/watch/pools.h"
#include "analysis/watch/store_stalls.h"
#include "evidence/conflict.h"
#include "profile/callers.h"
#include "profile/totals.h"

/* All that was seen on one line. Its uses have their names but not yet their threads' or functions'. */
typedef struct {
    HmKey key;
    HmLine *line; /* the profile's; has only its place, and its deferred and probed shares */
    HmMap *uses;  /* HmUse */
    HmMap *cpus;  /* a set */
    HmCallerTally *callers;
} HmLineUsage;

typedef struct HmUsage HmUsage;

/* `evidence` has seen the whole recording, whose samples weigh `total_weight` together. `conflicts` may be
 * NULL. */
HmUsage *hm_usage_new(const HmEvidence *evidence, HmConflicts *conflicts, double total_weight,
                      HmProfile *profile);
void hm_usage_free(HmUsage *usage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmUsage, hm_usage_free)

/* `probed` has a bit for each access whose address came from a probe. */
void hm_usage_add_sample(HmUsage *usage, HmProgram *program, const HmEvent *event, uint32_t probed);
void hm_usage_add_trap(HmUsage *usage, HmProgram *program, const HmEvent *event);

/* HmLineUsage by line, for the contended and the suspect. */
const HmMap *hm_usage_lines(const HmUsage *usage);

const HmStoreStalls *hm_usage_store_stalls(const HmUsage *usage);
HmUnlistedShares hm_usage_unlisted(const HmUsage *usage);
HmPools *hm_usage_pools(const HmUsage *usage);

/* The time on each field, on every line that was not cleared. */
const HmFieldShares *hm_usage_fields(const HmUsage *usage);

/* The share of a thread's samples that stalled on this code at an address that could not be found. */
double hm_usage_unplaced_share(const HmUsage *usage, uint32_t thread, uint32_t code);
