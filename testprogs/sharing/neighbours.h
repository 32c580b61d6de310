/* Two small allocations on one line, for the programs that differ in what they then do with them. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

#include "harness.h"

#ifdef FIXED
#define ALLOCATE(size) aligned_alloc(LINE, ((size) + LINE - 1) / LINE * LINE)
#else
#define ALLOCATE(size) malloc(size)
#endif

static __attribute__((noinline)) void *xmalloc(size_t size)
{
    return must(ALLOCATE(size));
}

static __attribute__((noinline)) long *new_counter(void)
{
    long *counter = xmalloc(sizeof *counter);
    *counter = 0;
    return counter;
}

static inline void make_neighbours(long *counters[2])
{
    counters[0] = new_counter();
    counters[1] = new_counter();
#ifndef FIXED
    while ((uintptr_t)counters[0] / LINE != (uintptr_t)counters[1] / LINE) {
        counters[0] = counters[1];
        counters[1] = new_counter();
    }
#endif
}
