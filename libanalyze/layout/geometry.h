/* How bytes fall on lines, over every address that an array can have. Sizes are never 0, and a line's size
 * and an alignment are powers of two. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/rounding.h"

#define HM_ANY_COUNT UINT64_MAX

/* Some bytes of an element. */
typedef struct {
    uint64_t offset, size;
} HmExtent;

/* `count` elements, the first of them `start` bytes after an origin that can be any multiple of `align`. */
typedef struct {
    uint64_t align, start, stride, count;
} HmElementRun;

/* A placement in which something goes wrong, and the elements to which it happens. */
typedef struct {
    uint64_t origin;
    uint64_t first, second; /* the indices of the elements that hold `a` and `b` */
} HmWitness;

/* Whether some placement has the hazard. */
typedef bool HmHazard(const HmElementRun *run, HmExtent a, HmExtent b, uint32_t line, HmWitness *witness);

/* An element's `a` and `b` do not lie on one line. */
HmHazard hm_find_split;
/* `a` and `b` share a line, in one element or in two. */
HmHazard hm_find_meeting;
/* The same, but only in two elements. */
HmHazard hm_find_meeting_across;
/* `a` leaves part of a line to whatever lies beside it. `b` is not used. */
HmHazard hm_find_ragged_edge;

/* For two runs with one origin. They do not overlap, unless one has a single element. */
bool hm_find_meeting_of_runs(const HmElementRun *first, HmExtent a, const HmElementRun *second, HmExtent b,
                             uint32_t line, HmWitness *witness);

/* The most lines that hold these extents (HmExtent, by offset) of all the run's elements. */
uint64_t hm_most_lines(const HmElementRun *run, const GArray *extents, uint32_t line, uint64_t *origin);

/* After so many elements, they fall on lines as they did before. */
uint64_t hm_period(uint64_t stride, uint64_t line);

/* The largest power of two that the run's first address is sure to be a multiple of. */
uint64_t hm_run_alignment(const HmElementRun *run);

/* The smallest extent that holds both. */
HmExtent hm_hull(HmExtent a, HmExtent b);

static inline uint64_t hm_extent_end(HmExtent extent)
{
    return extent.offset + extent.size;
}

static inline uint64_t hm_common_divisor(uint64_t a, uint64_t b)
{
    return b ? hm_common_divisor(b, a % b) : a;
}

static inline uint64_t hm_lowest_bit(uint64_t value)
{
    return value & -value;
}

/* The extent as it lies in element `index`. */
static inline HmExtent hm_run_place(const HmElementRun *run, uint64_t origin, uint64_t index, HmExtent extent)
{
    return (HmExtent){origin + run->start + index * run->stride + extent.offset, extent.size};
}

static inline uint64_t hm_last_line(HmExtent extent, uint32_t line)
{
    return (hm_extent_end(extent) - 1) >> __builtin_ctz(line);
}

static inline bool hm_share_a_line(HmExtent a, HmExtent b, uint32_t line)
{
    uint64_t starts = -(uint64_t)line;
    return (a.offset & starts) < hm_extent_end(b) && (b.offset & starts) < hm_extent_end(a);
}
