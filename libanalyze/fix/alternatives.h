/*
 * Fixes for a what-if to score. A report offers the one that is sure to cure. A replay can tell whether a
 * cheaper one would do, such as a smaller stride, another order of fields, or a line for one hot element.
 */
#pragma once

#include "fix/hot.h"

/* The object's field with the largest share. */
const HmHotField *hm_dearest_field(const HmHotObject *object);

/* The moves that the report advises for the object, and then their alternatives: an array that owns its
 * HmFixes. */
GPtrArray *hm_list_fixes(const HmHotObject *object, uint32_t line_size);
