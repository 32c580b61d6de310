/* What the engine assumes about the processor. */
#pragma once

#include <stddef.h>

enum {
    CACHE_LINE = 64,
    /* Unrelated structures stay two lines apart, because some CPUs fetch lines in pairs. */
    ISOLATION = 2 * CACHE_LINE,
    /* Longer than any critical section here. Past it, the holder has probably lost its CPU. */
    SPINS_BEFORE_BLOCKING = 200,
};

static inline size_t isolated_size(size_t size)
{
    return (size + ISOLATION - 1) / ISOLATION * ISOLATION;
}

static inline void cpu_relax(void)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}
