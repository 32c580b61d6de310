/* A comparison of two commands in each output format. */
#pragma once

#include "compare/comparison.h"

void hm_render_comparison_text(const HmComparison *comparison, bool colour, GString *out);
struct json_object *hm_comparison_to_json(const HmComparison *comparison);
