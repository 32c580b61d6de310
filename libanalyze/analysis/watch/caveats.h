/* What the report says about a watched line beside its fix: why it has no verdict, and how to read its share.
 */
#pragma once

#include "profile/profile.h"

void hm_advise_on_watched_line(HmLine *line, const HmProfile *profile);
