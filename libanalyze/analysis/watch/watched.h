/* Verdicts from watchpoints. Traps leave some things unknown, and a verdict has to hold under each. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/watch/usage.h"

/* Gives its verdict and pairs to a completed line that was watched and seen to be contended. */
void hm_judge_watched_line(HmLine *line, const HmLineEvidence *evidence, const HmAnalysis *analysis,
                           const HmUsage *usage);
