/* From what happened on the lines to the report's rows, verdicts, pairs and advice. */
#pragma once

#include "analysis/model/detail.h"

/* `details` holds HmDetail. A line with fewer than `least_transfers` is only a suspect. */
void hm_model_findings(HmProfile *profile, const GPtrArray *details, const HmProgram *program,
                       uint64_t least_transfers);
