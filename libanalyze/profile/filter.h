/*
 * Narrowing a report. A range of time leaves events out, so the verdicts are those of that time. Threads,
 * objects and types only pick among lines that have been judged: each keeps its verdict, number and share,
 * and all of its threads, since a line seen from one thread would always look private.
 */
#pragma once

#include "program/program.h"

/* Starts as zeros, which leaves nothing out. */
typedef struct {
    uint64_t from, to; /* nanoseconds since the recording began; a `to` of 0 is its end */
    /* Patterns with * and ?, or NULL. A line must match one pattern of each list that is given. */
    char **threads; /* names, or the ids of threads or processes */
    char **objects, **types;
} HmFilter;

typedef struct HmProfile HmProfile;

static inline bool hm_filter_has_range(const HmFilter *filter)
{
    return filter->from || filter->to;
}

static inline bool hm_filter_picks_lines(const HmFilter *filter)
{
    return filter->threads || filter->objects || filter->types;
}

static inline bool hm_filter_admits_time(const HmFilter *filter, uint64_t time)
{
    return time >= filter->from && (!filter->to || time < filter->to);
}

void hm_filter_clear(HmFilter *filter);

/*
 * Drops the lines that do not match, brings the totals down to the rest, and has the profile say how it was
 * narrowed. `program` has seen the whole recording. Fails for a thread or a type that it never had.
 */
bool hm_profile_filter(HmProfile *profile, const HmFilter *filter, const HmProgram *program, GError **error);
