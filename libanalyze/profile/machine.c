#include "profile/machine.h"

/* Cycles, within a socket and across two. They are round figures for a server, and no machine's own. A first
 * touch is no cost of coherence. */
static const uint64_t latencies[HM_MISS_KINDS][2] = {
    [HM_MISS_CLEAN] = {50, 200},
    [HM_MISS_MODIFIED] = {100, 300},
    [HM_MISS_INVALIDATING] = {100, 300},
};

uint32_t hm_miss_cycles(HmMiss miss)
{
    return latencies[miss.kind][miss.remote];
}

uint64_t hm_coherence_stall_cycles(const HmCoherence *counts)
{
    uint64_t cycles = 0;
    for (int kind = 0; kind < HM_MISS_KINDS; kind++)
        cycles += counts->misses[kind][0] * latencies[kind][0] + counts->misses[kind][1] * latencies[kind][1];
    return cycles - counts->hidden_cycles;
}
