/* From the usage of each line to the profile's ranked lines and its totals by field. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/watch/usage.h"

/* `program` has seen the whole recording. The profile's line size and sample totals are set. */
/* `user_part` is the part of the program's CPU time that is in user mode. */
void hm_collect_findings(const HmAnalysis *analysis, const HmEvidence *evidence, const HmUsage *usage,
                         double user_part);
