/* What a scenario's edits come to, as C. */
#pragma once

#include "relayout/scenario.h"

/* Lines that end in a newline. The caller frees them. */
char *hm_scenario_declare(const HmScenario *scenario, uint32_t line_size);
