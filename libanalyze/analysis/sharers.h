/* Makes the sharers of a verdict from a line's uses. */
#pragma once

#include "analysis/analysis.h"

/* An array for HmSharer. */
GArray *hm_sharers_new(void);

/*
 * Adds a thread with its life and its holdings, which cost their shares of `total_cost`. The caller fills in
 * its uses, rates and pace.
 */
HmSharer *hm_sharers_add(GArray *sharers, const HmAnalysis *analysis, const HmLine *line, uint32_t thread,
                         double total_cost);
