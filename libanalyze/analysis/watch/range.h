/*
 * A range of time in a recording of the watch source. The recorder gives a line windows until it is settled,
 * and few afterwards, so a range may lack evidence for no better reason than that the recorder already had
 * it. The whole recording's analysis guards against both faults that would follow: losing a line, and
 * misjudging one.
 */
#pragma once

#include "analysis/analysis.h"

/* The profile that the analysis would give without its filter. */
HmProfile *hm_range_analyze_whole(const HmAnalysis *analysis, GError **error);

/* Makes a suspect of each line that moved between CPUs at some time, unless the range's own windows clear it.
 */
void hm_range_recall_lines(HmEvidence *range, const HmProfile *whole);

/* Takes back each verdict that rests on few windows and is not the whole recording's. */
void hm_range_review_verdicts(HmProfile *range, const HmProfile *whole);
