/* The steps of making a fix from hot fields that all kinds of move share. */
#pragma once

#include "fix/arrays.h"

/* A fix that has only its kind and what is known of the field's object. */
HmFix *hm_draft_fix(HmFixKind kind, const HmHotField *field);

/* Makes it a fix of the array's elements, which so far keep their size. */
void hm_draft_for_array(HmFix *fix, const HmHotArray *array);

/* Adds a member, unless its group has it. */
void hm_draft_add_member(HmFix *fix, HmFixMember member);

/* Widens the field's member to `size` bytes from `start` in its object. */
void hm_widen_member(HmFixMember *member, const HmHotField *field, const char *name, int64_t start,
                     uint64_t size);
