/*
 * `record --heap`: follows every allocation, and records a block just before the first event that touches it.
 * It watches the journal, so it serves any source.
 */
#pragma once

#include "capture/journal.h"
#include "program/images.h"

typedef struct HmHeapFollower HmHeapFollower;

HmHeapFollower *hm_heap_follower_new(GError **error);
void hm_heap_follower_free(HmHeapFollower *follower);

/* Takes an environment, and returns it as the command needs it. */
char **hm_heap_follower_environment(const HmHeapFollower *follower, char **environment);

/* Borrows both. */
void hm_heap_follower_begin(HmHeapFollower *follower, HmJournal *journal, HmImages *images);

/* Catches up with the journal's time, which makes room in the pool. */
void hm_heap_follower_step(HmHeapFollower *follower);
