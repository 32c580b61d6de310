/* From the usage of each line to the profile's ranked lines and its totals by field. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/watch/usage.h"

/*
 * The analysis's program has seen the whole recording, and its profile has its sample totals. `user_part` is
 * the part of the program's CPU time that is in user mode. Returns the time on lines that are neither listed
 * nor stood for.
 */
HmUnlistedShares hm_collect_findings(const HmAnalysis *analysis, const HmEvidence *evidence,
                                     const HmUsage *usage, double user_part);
