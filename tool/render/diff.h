/* A diff in each output format. */
#pragma once

#include "diff/diff.h"
#include "render/render.h"

void hm_render_diff_text(const HmDiff *diff, const HmRenderOptions *options, GString *out);
struct json_object *hm_diff_to_json(const HmDiff *diff);
