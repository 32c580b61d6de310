/*
 * The cost of a contended plain store does not show where the store stands. The core goes on, and stalls
 * later: at the next atomic, or at some further store once its store buffer is full. Samples there look like
 * those of any store, so they cannot be charged to the line. They do bound what the line may cost.
 */
#pragma once

#include "profile/profile.h"

typedef struct HmStoreStalls HmStoreStalls;

HmStoreStalls *hm_store_stalls_new(void);
void hm_store_stalls_free(HmStoreStalls *stalls);

/* Takes a sample whose time went to no contended or suspect line. */
void hm_store_stalls_add(HmStoreStalls *stalls, uint32_t thread, const HmSampleEvent *sample, double share);

/* The time at other stores and atomics, of the threads that keep making plain stores to the line. `code` gets
 * the dearest of those instructions, or 0. */
double hm_store_stalls_behind(const HmStoreStalls *stalls, const HmWatchEvidence *line, uint32_t *code);
