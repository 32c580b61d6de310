/* Turns what the runtime writes into a recording's events: the trace, and the news that comes between. */
#pragma once

#include "inject/model/arena.h"
#include "record/heap/follower.h"
#include "record/tracker.h"

typedef struct {
    HmArena *arena;
    HmJournal *journal;
    HmImages *images;
    HmTracker *tracker;
    HmHeapFollower *heap; /* NULL without --heap */
    uint64_t most_bytes;  /* of the recording */

    uint64_t accesses;
    uint64_t still_accesses; /* of late, that changed nothing and repeated their site's last address */
    uint32_t programs;       /* that have joined */
    bool is_full;
    uint32_t tid; /* whose turn it is */
    GByteArray *words;
    bool writes[HM_TRACE_SITES];
} HmRingReader;

/* Reads up to `end`, a count of words like the arena's, and makes that room for the runtime. */
void hm_ring_reader_drain(HmRingReader *reader, uint32_t end);

/* The runtime goes on without writing. */
void hm_ring_reader_hang_up(HmRingReader *reader);

/* The id of the call that returns to `address` in a process; 0 for the address 0. */
uint32_t hm_ring_reader_code(const HmRingReader *reader, const HmProcess *process, uint64_t address);

/* An id from the arena may be a stranger's, since the program can write there. */
bool hm_task_has_arena(uint32_t tid);
