/* How each language spells the changes that fixes call for. */
#pragma once

#include "profile/fix.h"

typedef enum {
    HM_IDIOM_SEPARATE_FIELDS, /* a sentence, about "each group" */
    HM_IDIOM_PAD_STRUCT,      /* a clause, about an array's element type */
    HM_IDIOM_PAD_SCALAR,      /* the same, where that type cannot be edited */
    HM_IDIOM_ISOLATE,         /* a sentence, about "each" of some variables */
    HM_IDIOM_ALLOCATE,        /* a clause: how to get heap memory that begins on a line */
    HM_IDIOM_HEAP_WARNING,    /* a clause: why an aligned type is not enough on the heap */
    HM_IDIOM_ALIGNMENT,       /* what a declaration is given, as "_Alignas(64)" */
    HM_IDIOM_PER_THREAD,      /* a noun: where a thread's own value can live */
    HM_IDIOM_COUNT,
} HmIdiom;

/* With the fix's alignment and padding filled in. NULL where the language needs nothing said. Allocated. */
char *hm_idiom(const HmFix *fix, HmIdiom idiom);
