/* Times the watch source's mechanisms on the recorder itself. */
#pragma once

#include "schedule/cost_model.h"

/* Takes about two milliseconds. */
HmCostModel hm_calibrate(void);
