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

/*
 * Borrows the journal and the images. `traced` is for the model, whose accesses are not events that the
 * follower could see. All blocks are then recorded, each when hm_heap_follower_record announces it.
 */
void hm_heap_follower_begin(HmHeapFollower *follower, HmJournal *journal, HmImages *images, bool traced);

/* The model's trace says that the thread has just logged the record with this stamp. */
void hm_heap_follower_record(HmHeapFollower *follower, uint64_t stamp, uint32_t tid);

/* Catches up with the journal's time, which makes room in the pool. */
void hm_heap_follower_step(HmHeapFollower *follower);
