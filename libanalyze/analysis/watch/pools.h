/*
 * Evidence pooled over lines. Sharing that is spread over a large array leaves a few samples on each line,
 * and no recording can watch them all. But what one instruction does to one kind of data is much the same
 * everywhere. So the lines are put in pools by their instructions and their origin, which is their type, else
 * their allocation site, else their address space. A few lines of a pool are checked, and stand for the rest.
 *
 * The lines that get checked are those that looked shared, so they are no fair sample: two threads that halve
 * an array share only the line in the middle. The rest of a pool therefore counts only if its own samples
 * also pass from thread to thread.
 */
#pragma once

#include "evidence/evidence.h"
#include "profile/profile.h"

typedef struct HmPools HmPools;

/* Borrows the evidence, which has seen the whole recording. */
HmPools *hm_pools_new(const HmEvidence *evidence);
void hm_pools_free(HmPools *pools);

typedef struct {
    HmKey line, origin;
    uint32_t thread, code;
    double share;
    bool is_unchecked; /* it is counted among the unlisted suspects */
} HmPooledSample;

void hm_pools_add(HmPools *pools, HmPooledSample sample);

/* Summed over the lines that have the line's origin and its first instruction. For after the last sample. */
typedef struct {
    uint32_t overlaps, lines_with_overlaps;
    uint32_t sampled_verdicts; /* the caller's own count */
} HmPoolOverlaps;

/* NULL for a line on which no sample was blamed. */
HmPoolOverlaps *hm_pools_overlaps(HmPools *pools, HmKey line);

/*
 * Gives the lines that have a verdict the time of those that they stand for, and takes these out of the
 * profile. Returns the change in the time of the unlisted suspects: less those that are now stood for, and
 * more for whole pools that look shared and went unchecked.
 */
double hm_pools_spread(HmPools *pools, HmProfile *profile);
