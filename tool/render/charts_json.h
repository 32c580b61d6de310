/* The parts of the JSON report that are there to be drawn, and the filter that they are drawn under. */
#pragma once

#include "profile/profile.h"
#include "render/json_values.h"

/* Each gives null for what the profile lacks. */
json_object *hm_timeline_to_json(const HmTimeline *timeline);
json_object *hm_line_timeline_to_json(const HmLine *line, const HmTimeline *timeline);
json_object *hm_line_layout_to_json(const HmLine *line);
json_object *hm_matrix_to_json(const HmProfile *profile);
json_object *hm_filter_to_json(const HmProfile *profile);
