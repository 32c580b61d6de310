/*
 * True or false sharing. A verdict predicts what moving a line's fields apart would do: the false part of the
 * line's cost is what that would remove, and the true part is what would stay.
 */
#pragma once

#include "evidence/sharer.h"

typedef enum {
    HM_SHARING_UNCONFIRMED,
    HM_SHARING_FALSE,
    HM_SHARING_TRUE,
    HM_SHARING_MIXED,
} HmSharing;

enum {
    HM_PARTS_FOR_MIXED = 10 /* a line is mixed when each kind holds at least one part in so many */
};

typedef struct {
    HmSpan span;
    uint32_t thread; /* one of those that use it so */
    bool written;
} HmPairSide;

/*
 * Two spans whose users take the line from each other. The first is written. Moving a false pair apart
 * removes its weight. A true pair is one field, or two that belong together.
 */
typedef struct {
    HmPairSide first, second;
    HmSharing sharing; /* false or true */
    double weight;     /* its part of the line's cost, of 1 */
} HmPair;

/*
 * `sharers` holds at most HM_MAX_SHARERS of HmSharer. `in_turns` is NULL, or says of each byte whether its
 * users only ever have it one after another. Appends the pairs behind the verdict to `pairs`, heaviest first.
 */
HmSharing hm_judge(const GArray *sharers, const bool *in_turns, GArray *pairs);

/* What the sharer does with a span: the most that it does with any byte, and unused only if it uses none. */
HmByteUse hm_sharer_use(const HmSharer *sharer, HmSpan span);

/* "false", "true", "mixed" or "unconfirmed". */
const char *hm_sharing_name(HmSharing sharing);
