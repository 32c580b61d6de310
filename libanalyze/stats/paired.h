/* The ratio of B to A over pairs of neighbouring runs, and what its interval allows one to say. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "stats/student.h"

#define HM_CONFIDENCE 0.95

typedef enum {
    HM_OUTCOME_UNCLEAR,
    HM_OUTCOME_SAME,
    HM_OUTCOME_BETTER,
    HM_OUTCOME_WORSE,
    HM_OUTCOME_COUNT
} HmOutcome;

/* The geometric mean of b[i] / a[i]. Needs two pairs or more, all above zero. */
HmEstimate hm_paired_ratio(const double *a, const double *b, size_t count);

/* `margin` is a part of 1. A difference that is certain but within the margin is the same. */
HmOutcome hm_outcome_of(HmEstimate ratio, double margin, bool lower_is_better);

const char *hm_outcome_name(HmOutcome outcome);

/* Sets half of the pairs, chosen at random, to run B first, so that going second favours neither side. */
void hm_draw_order(GRand *random, bool *b_first, size_t count);
