/* The size of a plain array's elements, which no table gives, from where different threads write in it. */
#pragma once

#include "whatif/trials.h"

/* Adds an HM_EDIT_ELEMENT for each edit that lacks one. Fails where the recording does not show it. */
bool hm_infer_elements(const HmTrials *trials, HmScenario *scenario, GError **error);
