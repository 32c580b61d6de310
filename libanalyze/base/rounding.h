#pragma once

#include <stdint.h>

/* To a multiple of `step`, which need not be a power of two. */
static inline uint64_t hm_round_up(uint64_t value, uint64_t step)
{
    return (value + step - 1) / step * step;
}
