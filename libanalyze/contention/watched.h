/* Verdicts from watchpoints. Traps leave some things unknown, and a verdict has to hold under each. */
#pragma once

#include "contention/analysis.h"
#include "contention/usage.h"

/* Gives its verdict and pairs to a completed line that was watched and seen to be contended. */
void hm_judge_watched_line(HmLine *line, const HmLineEvidence *evidence, const HmAnalysis *analysis,
                           const HmUsage *usage);
