/* Groups the lines that have a verdict by their cause. */
#pragma once

#include "profile/profile.h"

/* An array for HmFinding. */
GArray *hm_findings_new(void);

/* Makes the findings anew from the lines, which are ranked. */
void hm_profile_list_findings(HmProfile *profile);
