/* A comparison of two commands in each output format. */
#pragma once

#include "compare/comparison.h"

void hm_render_comparison_text(const HmComparison *comparison, bool colour, GString *out);
void hm_render_comparison_json(const HmComparison *comparison, GString *out);
