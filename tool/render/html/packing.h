/*
 * JSON in a fraction of its size, for a page to hold: {"root": …, "shapes": […], "strings": […]}.
 *
 * In the root a string is its index among the strings, in quotes. An array is [0, elements…]. An object is
 * [N, values…], whose keys are the Nth shape. With -N it is a copy of the element before it, but for those
 * keys. No other program reads this, so it may change with main.js.
 */
#pragma once

#include "render/json_values.h"

/* An array whose elements are made one at a time, since together they could take gigabytes. */
typedef struct {
    size_t length;
    json_object *(*element)(const void *context, size_t index);
    const void *context;
} HmLongArray;

/* A value that stands for the array, in a document that is to be packed. Borrows it. */
json_object *hm_long_array_to_json(const HmLongArray *array);

/* What it appends has no '<', so no name can end the element around it. */
void hm_pack_json(json_object *document, GString *out);
