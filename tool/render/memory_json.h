/* What the hardware said of the sampled accesses, as JSON. Both give null where there are no such samples. */
#pragma once

#include "profile/profile.h"
#include "render/json_values.h"

json_object *hm_memory_to_json(const HmMemory *memory);

/* A list with an object for each offset, and within it for each of what the grouping keeps apart. */
json_object *hm_groups_to_json(const HmLine *line, uint32_t grouping);
