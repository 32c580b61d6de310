/* What the hardware said of the sampled accesses, as JSON. It is null where there are no such samples. */
#pragma once

#include "profile/profile.h"
#include "render/json_values.h"

json_object *hm_memory_to_json(const HmMemory *memory);
