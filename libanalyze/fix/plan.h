/* From a contended line to its fix. */
#pragma once

#include "fix/arrays.h"

/* NULL if the line's pairs name nothing to change. The fix has no text yet. */
HmFix *hm_plan_fix(const HmHotLine *line, uint32_t line_size);

/* The fix that pads an array's elements, whether or not they conflict. Its member is a field of one. */
HmFix *hm_plan_padding(const HmHotArray *array, uint32_t line_size);
