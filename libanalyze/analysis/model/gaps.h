/* What in a trace keeps it from giving an all-clear. The recorder adds what only the binaries show. */
#pragma once

#include "analysis/model/replay.h"

void hm_model_add_gaps(HmProfile *profile, const HmReplayed *replayed);
