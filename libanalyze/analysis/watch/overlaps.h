/*
 * Verdicts from samples alone, for lines that no window can be set on in time: their threads end too soon, or
 * move on to the next line, or are two of hundreds that happen to run. An overlap, in which one thread is
 * sampled on a line between two samples of another there, shows that both were at it together. The samples
 * give their bytes.
 */
#pragma once

#include "analysis/analysis.h"
#include "analysis/watch/pools.h"

/* Gives its verdict and pairs to a completed line that windows left a suspect, if the samples bear one out.
 */
void hm_judge_line_by_overlaps(HmLine *line, const HmLineEvidence *evidence, const HmAnalysis *analysis,
                               HmPools *pools);
