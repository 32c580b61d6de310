#include "analysis/model/overlap.h"

#include <glib.h>

enum {
    MOST_OUTSTANDING = 10,
    LONGEST_STEP = 4096,
};

static bool joins(const HmOutstanding *batch, uint64_t address, uint32_t line, uint32_t round)
{
    uint64_t step = MAX(address, batch->address) - MIN(address, batch->address);
    return batch->count && batch->count < MOST_OUTSTANDING && round - batch->round <= 1 &&
           line != batch->line && step <= LONGEST_STEP &&
           (batch->count == 1 || batch->ascends == (address > batch->address));
}

uint32_t hm_overlap_miss(HmOutstanding *batch, HmMiss miss, uint64_t address, uint32_t line, uint32_t round)
{
    uint32_t latency = hm_miss_cycles(miss);
    if (!latency)
        return 0;
    if (!joins(batch, address, line, round))
        *batch = (HmOutstanding){0};
    uint32_t hidden = MIN(latency, batch->slowest);
    *batch = (HmOutstanding){.address = address,
                             .line = line,
                             .round = round,
                             .slowest = MAX(latency, batch->slowest),
                             .count = batch->count + 1,
                             .ascends = address > batch->address};
    return hidden;
}
