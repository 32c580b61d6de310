/* What a line's verdict means and what to try, in sentences that claim no more than the evidence. */
#pragma once

#include "base/text.h"
#include "profile/profile.h"

/* Adds a sentence, from a format and its arguments, to a line's advice. */
#define HM_ADVISE(line, profile, ...)                                                                        \
    g_ptr_array_add((line)->advice, (char *)hm_keep_printf((profile)->strings, __VA_ARGS__))

/*
 * Gives each line that has a verdict its fix, and puts the words for both ahead of the advice that its source
 * gave. It waits until all lines are judged, because a fix is checked against the other lines of its object.
 */
void hm_advise_on_fixes(HmProfile *profile);
