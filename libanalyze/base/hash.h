/* Multiplicative hashing. It needs only libc, so the code that runs inside a profiled program can use it. */
#pragma once

#include <stdint.h>

/* 2^64 over the golden ratio. The high bits of a product with it depend on every bit of the other factor. */
#define HM_GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* A hash of so many bits, from 1 to 64. */
static inline uint64_t hm_hash_bits(uint64_t value, unsigned bits)
{
    return value * HM_GOLDEN_RATIO >> (64 - bits);
}
