/*
 * The smallest change that takes a hazard away: the fewest bytes added to an element, then the lowest
 * alignment, then the least padding in front of a field. Each candidate is put to the hazard's own test, at
 * every address that its alignment allows.
 */
#pragma once

#include "profile/fix.h"

typedef enum {
    HM_MOVE_NOTHING,
    HM_MOVE_ELEMENT, /* `a` and `b` are the whole element, and grow with it */
    HM_MOVE_SECOND,  /* padding can go in front of `b`, which comes after `a` */
    HM_MOVE_BOTH,    /* or in front of `a` */
} HmMove;

typedef struct {
    HmHazard *hazard;
    HmMove move;
    HmExtent a, b;
    uint64_t field_step; /* fields move by multiples of this */
    uint64_t size_step;  /* and an element grows by multiples of this */
    uint64_t count;      /* of the elements */
    bool may_align;
    bool aligns_type; /* the alignment would be the type's, which rounds its size up */
} HmSearch;

/*
 * Takes a fix with its line size, size and old alignment. If anything helps, gives it its new size, its
 * alignment and where `a` and `b` go.
 */
bool hm_search_fix(const HmSearch *search, HmFix *fix);
