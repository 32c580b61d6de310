/*
 * Whether a change would really cure. A change moves the whole object, so it is held against the fields on
 * all of the object's lines and against every element of its arrays: those that conflict now must end up
 * apart, and so must those that only luck keeps apart now.
 */
#pragma once

#include "fix/hot.h"

/* Whether it is enough for the object to begin on a line. */
bool hm_alignment_cures(HmHotObject *object, uint32_t line_size);

/*
 * The object's HmHotFields, by offset, that could share a line with a field that they must not, once padding
 * elsewhere has shifted them. The object owns the list.
 */
const GPtrArray *hm_fields_at_risk(HmHotObject *object, uint32_t line_size);
