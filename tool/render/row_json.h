/* A line's folded rows, as JSON: the keys `groups` and `rows` of docs/json.md. */
#pragma once

#include "profile/profile.h"
#include "render/json_values.h"

/* A list with an object for each offset, and within it for each of what the grouping keeps apart. */
json_object *hm_groups_to_json(const HmLine *line, uint32_t grouping);

/* The rows that add up several accesses of a line with many threads. It is null for other lines. */
json_object *hm_rows_to_json(const HmLine *line, const HmSource *source);
