/*
 * What keeps a model recording from giving an all-clear. Some of it shows in the trace. The rest is known
 * only to the recorder, which has the binaries, and which says so in a note that begins with HM_UNSEEN and
 * ends with a sentence of advice.
 */
#pragma once

#include "coherence/replay.h"

#define HM_UNSEEN "The model did not see "

/* For a profile that has the recording's notes. */
void hm_model_add_gaps(HmProfile *profile, const HmReplayed *replayed);
