/* What a line's verdict means and what to try, in sentences that claim no more than the evidence. */
#pragma once

#include "contention/profile.h"

/* For any source: what the verdict of a line means, and what to try. The line has its uses and pairs. */
void hm_advise_on_verdict(HmLine *line, const HmProfile *profile);

/* For the watch source: that, with where the time lands; or why there is no verdict. */
void hm_advise(HmLine *line, const HmProfile *profile);
