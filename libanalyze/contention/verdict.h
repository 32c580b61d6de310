/* True or false sharing, from what each thread does with a contended line's bytes and what that costs. */
#pragma once

#include "contention/evidence.h"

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
    double cost; /* in samples */
} HmHolding;

/* A thread on the line. */
typedef struct {
    uint32_t thread;
    uint8_t uses[HM_MAX_LINE_SIZE]; /* HmByteUse */
    GArray *holdings;               /* HmHolding: the spans that it accesses */
    bool masks; /* some of them under a mask, so it may use fewer bytes than it seems to */
} HmParty;

typedef struct {
    HmSpan span;
    uint32_t thread; /* one of those that use it so */
    bool written;
} HmPairSide;

/* Two spans whose users take the line from each other. The first is written. */
typedef struct {
    HmPairSide first, second;
    HmSharing sharing; /* false or true */
    double weight;     /* its part of the line's cost, of 1 */
} HmPair;

/*
 * `parties` holds HmParty. With `bytes_in_turns`, no two of them use the same bytes at the same time.
 * Appends the pairs behind the verdict to `pairs`, heaviest first.
 */
HmSharing hm_judge(const GArray *parties, bool bytes_in_turns, GArray *pairs);

/* What the party does with a span: the most that it does with any byte, and unused only if it uses none. */
HmByteUse hm_party_use(const HmParty *party, HmSpan span);

/* "false", "true", "mixed" or "unconfirmed". */
const char *hm_sharing_name(HmSharing sharing);
