/* Chooses the next window: its lines or instructions, its threads and its length. */
#pragma once

#include "schedule/runners.h"
#include "schedule/suspects.h"

typedef enum {
    HM_AIM_NONE,     /* nothing is worth a window now */
    HM_AIM_ROUTINE,  /* at what shows no sign of sharing, or is settled */
    HM_AIM_PRESSING, /* at a line whose verdict is still open */
} HmUrgency;

/* Counts the window against what it chose. */
HmUrgency hm_aim(HmSuspects *suspects, const HmRunners *runners, uint64_t now, HmWindowPlan *aim);
