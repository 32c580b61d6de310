/*
 * JSON in a fraction of its size, for a page to hold: {"root": …, "shapes": […], "strings": […]}.
 *
 * In the root a string is its index among the strings, in quotes. An array is [0, elements…]. An object is
 * [N, values…], and its keys are the Nth shape. No other program reads this, so it may change with main.js.
 */
#pragma once

#include "render/json_values.h"

/* What it appends has no '<', so no name can end the element around it. */
void hm_pack_json(json_object *document, GString *out);
