/* A line's fix as JSON. docs/fixes.md lists the keys. */
#pragma once

#include "profile/fix.h"
#include "render/json_values.h"

/* NULL gives null. */
json_object *hm_fix_to_json(const HmFix *fix);
