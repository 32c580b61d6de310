/* Seeded random numbers: the high bits of a 64-bit linear congruential generator. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t state;
    uint64_t increment; /* odd; each stream has its own, so that backends do not pick the same rows */
} Random;

static inline Random random_stream(uint64_t seed, unsigned stream)
{
    return (Random){.state = seed, .increment = (2 * (uint64_t)stream + 1) * 0x9e3779b97f4a7c15};
}

static inline uint32_t random_below(Random *random, uint32_t bound)
{
    random->state = random->state * 6364136223846793005 + random->increment;
    return ((random->state >> 32) * bound) >> 32;
}
