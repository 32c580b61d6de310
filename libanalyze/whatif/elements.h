/* The size of a plain array's elements, which no table gives, from where different threads write in it. */
#pragma once

#include "whatif/trials.h"

/* Adds an HM_EDIT_ELEMENT for each edit that lacks one. Fails where the recording does not show it. */
bool hm_infer_elements(const HmTrials *trials, HmScenario *scenario, GError **error);

/* For a symbol, or a bare field as "Stats.hits". 0 if it is not on a reported line. */
uint64_t hm_infer_element(const HmTrials *trials, HmTargetKind kind, const char *target);
