/*
 * Overlaps the misses of a scan. A core does not wait for one load before it starts the next, unless the next
 * needs its result, and it can have about ten misses outstanding: that is the number of line fill buffers in
 * many x86 cores. The trace does not show which loads depend on which. So they are taken for independent when
 * they walk through memory in one direction, in steps of at most a page and in quick succession, as a scan
 * does and a walk along pointers seldom does. Such misses go in batches, and a batch costs what its slowest
 * member does.
 */
#pragma once

#include "profile/machine.h"

/* A core's batch of load misses. Zeros mean none, as after an atomic update, which waits for all loads. */
typedef struct {
    uint64_t address; /* of the last, as recorded */
    uint32_t line, round;
    uint16_t slowest; /* cycles */
    uint8_t count;
    bool ascends; /* known from the second on */
} HmOutstanding;

/* Adds a load's miss on a simulated line. Returns the cycles of its latency that earlier misses hide. */
uint32_t hm_overlap_miss(HmOutstanding *batch, HmMiss miss, uint64_t address, uint32_t line, uint32_t round);
