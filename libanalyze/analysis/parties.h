/* Makes the parties of a verdict from a line's uses. */
#pragma once

#include "analysis/analysis.h"

/* An array for HmParty. */
GArray *hm_parties_new(void);

/*
 * Adds a thread with its life and its holdings, which cost their shares of `total_cost`. The caller fills in
 * its uses, rates and pace.
 */
HmParty *hm_parties_add(GArray *parties, const HmAnalysis *analysis, const HmLine *line, uint32_t thread,
                        double total_cost);
