/* The fix that gives each group of a struct's fields lines of its own. */
#pragma once

#include "fix/arrays.h"

/*
 * For the struct that holds `a` and `b`, which are the reason for the change. With `array`, they are in one
 * of its elements, and all the elements change with their type. `fields` gets an HmGrouped for each field
 * that is placed.
 */
HmFix *hm_separate_fields(const HmHotField *a, const HmHotField *b, const HmHotArray *array, GArray *fields);
