/* The phrases that violations share. They are kept in the trial's strings. */
#pragma once

#include "rules/kinds.h"

/* "slots[5].xmin (offset 4, 4 bytes)". The index is left out unless `indexed`. */
const char *hm_word_part(const HmRuleTrial *trial, const HmPart *part, uint64_t index, bool indexed);

/* A violation that has its culprits, and says where the site lies. `b` may be NULL. */
HmViolation hm_violation_at(const HmRuleTrial *trial, const HmPart *a, const HmPart *b, uint64_t origin);

/* "1 byte", "12 bytes" */
const char *hm_word_bytes(const HmRuleTrial *trial, uint64_t count);
