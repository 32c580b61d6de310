/* What to compare, the runs that were made, and what they show. */
#pragma once

#include <stdint.h>

#include "compare/sweep.h"
#include "stats/paired.h"

typedef enum {
    HM_SIDE_A,
    HM_SIDE_B,
    HM_SIDE_COUNT
} HmSide;

/* Each may be NULL. */
typedef struct {
    char *setup, *teardown;
} HmHooks;

typedef struct {
    const char *commands[HM_SIDE_COUNT];
    HmHooks common_hooks, hooks[HM_SIDE_COUNT];
    GRegex *metric; /* NULL for wall time */
    bool lower_is_better;
    double margin;  /* a part of 1 */
    double timeout; /* seconds */
    uint32_t pairs, warmups, seed;
    HmSweep sweep;
    bool quiet;
} HmExperiment;

typedef struct {
    uint32_t pair; /* from 1; 0 for a warm-up */
    HmSide side;
    uint32_t padding; /* bytes added to the environment */
    double value, seconds;
    bool is_outlier;
} HmRun;

/* The comparison at one value of the sweep. What too few runs leave unknown is NAN. */
typedef struct {
    const char *value; /* NULL without a sweep */
    GArray *runs;      /* HmRun, in the order in which they ran */
    uint32_t pairs;    /* that are whole */
    double medians[HM_SIDE_COUNT];
    HmEstimate ratio;
    HmOutcome outcome;
} HmPoint;

typedef struct {
    const HmExperiment *experiment;
    GArray *points;      /* HmPoint: those that were begun, and always one */
    HmOutcome outcome;   /* the one that all points share, else unclear */
    GPtrArray *warnings; /* sentences */
    char *failure;       /* why it stopped early, or NULL */
    GString *failure_output;
    int interruption; /* the signal that stopped it, or 0 */
} HmComparison;

HmComparison *hm_comparison_new(const HmExperiment *experiment);
HmPoint *hm_comparison_begin_point(HmComparison *comparison, const char *value);

/* Fills in all that follows from the runs. */
void hm_comparison_conclude(HmComparison *comparison);

void hm_comparison_free(HmComparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmComparison, hm_comparison_free)

static inline HmPoint *hm_comparison_point(const HmComparison *comparison, size_t index)
{
    return &g_array_index(comparison->points, HmPoint, index);
}

static inline const char *hm_side_name(HmSide side)
{
    return side == HM_SIDE_A ? "A" : "B";
}
