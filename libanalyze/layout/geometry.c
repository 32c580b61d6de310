#include "layout/geometry.h"

uint64_t hm_period(uint64_t stride, uint64_t line)
{
    return line / hm_lowest_bit(stride | line);
}

uint64_t hm_run_alignment(const HmElementRun *run)
{
    return hm_lowest_bit(run->align | run->start);
}

HmExtent hm_hull(HmExtent a, HmExtent b)
{
    uint64_t start = MIN(a.offset, b.offset);
    return (HmExtent){start, MAX(hm_extent_end(a), hm_extent_end(b)) - start};
}

typedef bool Test(HmExtent a, HmExtent b, uint32_t line);

/* Tries `a` of each element with `b` of the one `distance` after it. Elements that are a period apart differ
 * only by a move that the origin can make too, so no more than a line's worth of cases is ever tried. */
static bool search(const HmElementRun *run, HmExtent a, HmExtent b, uint64_t distance, uint32_t line,
                   Test *test, HmWitness *witness)
{
    uint64_t step = MIN(run->align, line), count = MIN(run->count - distance, hm_period(run->stride, step));
    for (uint64_t origin = 0; origin < line; origin += step) {
        for (uint64_t i = 0; i < count; i++) {
            if (test(hm_run_place(run, origin, i, a), hm_run_place(run, origin, i + distance, b), line)) {
                *witness = (HmWitness){origin, i, i + distance};
                return true;
            }
        }
    }
    return false;
}

static bool is_split(HmExtent a, HmExtent b, uint32_t line)
{
    HmExtent both = hm_hull(a, b);
    return both.offset / line != hm_last_line(both, line);
}

static bool is_ragged(HmExtent a, G_GNUC_UNUSED HmExtent b, uint32_t line)
{
    return a.offset % line != 0 || a.size % line != 0;
}

bool hm_find_split(const HmElementRun *run, HmExtent a, HmExtent b, uint32_t line, HmWitness *witness)
{
    return search(run, a, b, 0, line, is_split, witness);
}

bool hm_find_ragged_edge(const HmElementRun *run, HmExtent a, HmExtent b, uint32_t line, HmWitness *witness)
{
    return search(run, a, b, 0, line, is_ragged, witness);
}

/* A line that reaches a further element passes the next one on its way. */
bool hm_find_meeting_across(const HmElementRun *run, HmExtent a, HmExtent b, uint32_t line,
                            HmWitness *witness)
{
    if (search(run, a, b, 1, line, hm_share_a_line, witness))
        return true;
    if (!search(run, b, a, 1, line, hm_share_a_line, witness))
        return false;
    *witness = (HmWitness){witness->origin, witness->second, witness->first};
    return true;
}

bool hm_find_meeting(const HmElementRun *run, HmExtent a, HmExtent b, uint32_t line, HmWitness *witness)
{
    return search(run, a, b, 0, line, hm_share_a_line, witness) ||
           hm_find_meeting_across(run, a, b, line, witness);
}

/* The element that holds `offset`, or else the nearer end. */
static uint64_t index_near(const HmElementRun *run, uint64_t offset)
{
    return offset < run->start ? 0 : MIN((offset - run->start) / run->stride, run->count - 1);
}

bool hm_find_meeting_of_runs(const HmElementRun *first, HmExtent a, const HmElementRun *second, HmExtent b,
                             uint32_t line, HmWitness *witness)
{
    uint64_t near_a = index_near(first, second->start), near_b = index_near(second, first->start);
    for (uint64_t origin = 0; origin < line; origin += MIN(first->align, second->align)) {
        for (uint64_t i = near_a - (near_a > 0); i <= near_a + 1 && i < first->count; i++) {
            for (uint64_t j = near_b - (near_b > 0); j <= near_b + 1 && j < second->count; j++) {
                *witness = (HmWitness){origin, i, j};
                if (hm_share_a_line(hm_run_place(first, origin, i, a), hm_run_place(second, origin, j, b),
                                    line))
                    return true;
            }
        }
    }
    return false;
}

static uint64_t lines_of_first(const HmElementRun *run, uint64_t origin, uint64_t count,
                               const GArray *extents, uint32_t line)
{
    uint64_t lines = 0, unread = 0;
    for (uint64_t i = 0; i < count; i++) {
        for (guint j = 0; j < extents->len; j++) {
            HmExtent read = hm_run_place(run, origin, i, g_array_index(extents, HmExtent, j));
            uint64_t end = MAX(hm_last_line(read, line) + 1, unread);
            lines += end - MAX(read.offset / line, unread);
            unread = end;
        }
    }
    return lines;
}

/* After the first element, every period adds as many lines as the one before. */
uint64_t hm_most_lines(const HmElementRun *run, const GArray *extents, uint32_t line, uint64_t *origin)
{
    uint64_t period = hm_period(run->stride, line), most = 0;
    uint64_t periods = (run->count - 1) / period, rest = run->count - periods * period;
    for (uint64_t at = 0; at < line; at += run->align) {
        uint64_t lines = lines_of_first(run, at, rest, extents, line);
        if (periods)
            lines += periods * (lines_of_first(run, at, rest + period, extents, line) - lines);
        if (lines > most) {
            most = lines;
            *origin = at;
        }
    }
    return most;
}
