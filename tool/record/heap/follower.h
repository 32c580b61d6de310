/*
 * `record --heap`: follows every allocation, and records a block just before the first event that touches it.
 * It watches the journal, so it serves any source.
 */
#pragma once

#include "program/images.h"
#include "record/journal.h"

typedef struct HmHeapFollower HmHeapFollower;

HmHeapFollower *hm_heap_follower_new(GError **error);
void hm_heap_follower_free(HmHeapFollower *follower);

/* Takes an environment, and returns it as the command needs it. */
char **hm_heap_follower_environment(const HmHeapFollower *follower, char **environment);

/* Borrows both. A `traced` program's accesses are not events, so all its blocks are recorded, on its word. */
void hm_heap_follower_begin(HmHeapFollower *follower, HmJournal *journal, HmImages *images, bool traced);

/* That word: the thread has just logged the record with this stamp. */
void hm_heap_follower_record(HmHeapFollower *follower, uint64_t stamp, uint32_t tid);

/* Catches up with the journal's time, which makes room in the pool. */
void hm_heap_follower_step(HmHeapFollower *follower);
