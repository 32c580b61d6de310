/*
 * The smallest change that takes a hazard away: the fewest bytes added to an element, then the lowest
 * alignment, then the least padding in front of a field. Each candidate is put to the rule's own test.
 */
#pragma once

#include "rules/kinds.h"

typedef enum {
    HM_MOVE_NOTHING,
    HM_MOVE_ELEMENT, /* `a` and `b` are the whole element, and grow with it */
    HM_MOVE_SECOND,  /* padding can go in front of `b`, which comes after `a` */
    HM_MOVE_BOTH,    /* or in front of `a` */
} HmMove;

/* The size is 0 if no padding or alignment helps. */
HmMend hm_mend_find(const HmPart *a, const HmPart *b, HmMove move, HmHazard *hazard, uint32_t line);

/* As a sentence, or NULL for a size of 0. */
const char *hm_mend_word(const HmRuleTrial *trial, const HmPart *a, const HmPart *b, const HmMend *mend);

/* The alignment that the site keeps through a change. A static object's address is luck, and a relink ends
 * it. */
uint64_t hm_mend_kept_alignment(const HmRuleSite *site);
