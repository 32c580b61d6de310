/* Chooses the next window: its line or instructions, its threads and its length. */
#pragma once

#include "capture/suspects.h"

/* False when nothing is worth a window now. Counts the window against what it chose. */
bool hm_aim(HmSuspects *suspects, const HmRunners *runners, uint64_t now, HmAim *aim);
