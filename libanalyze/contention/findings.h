/* From the usage of each line to the profile's ranked lines and its totals by field. */
#pragma once

#include "contention/usage.h"

/* `program` has seen the whole recording. The profile's line size and sample totals are set. */
void hm_collect_findings(HmProfile *profile, const HmProgram *program, const HmEvidence *evidence,
                         const HmUsage *usage);
