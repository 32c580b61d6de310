/* What a line's verdict means and what to try, in sentences that claim no more than the evidence. */
#pragma once

#include "contention/profile.h"

/* Fills the advice of a line that has its uses, verdict and pairs. */
void hm_advise(HmLine *line, const HmProfile *profile);
