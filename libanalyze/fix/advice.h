/* What a line's verdict means and what to try, in sentences that claim no more than the evidence. */
#pragma once

#include "base/text.h"
#include "profile/profile.h"

/* Adds a sentence, from a format and its arguments, to a line's advice. */
#define HM_ADVISE(line, profile, ...)                                                                        \
    g_ptr_array_add((line)->advice, (char *)hm_keep_printf((profile)->strings, __VA_ARGS__))

/* For any source: says what the verdict of a line means, and asks for its fix. The line has its uses and
 * pairs. */
void hm_advise_on_verdict(HmLine *line, const HmProfile *profile);

/*
 * Gives those lines their fixes, and puts the words for them after what their verdicts mean. It waits until
 * all lines are judged, because a fix is checked against the other lines of its object.
 */
void hm_advise_on_fixes(HmProfile *profile);
