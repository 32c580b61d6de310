/*
 * Finds the locks on a line, and the accesses that are made while one is held. A lock and the data that it
 * guards are different bytes, but they are one thing to the program, and their transfers are true sharing.
 *
 * The trace has no notion of a lock, so one is known by how it is used: a thread takes it with an atomic
 * update, and gives it up with a store or with one of libc's unlock calls. A counter that is reset now and
 * then has both kinds of access too, but its threads update it again and again without a store in between.
 */
#pragma once

#include "analysis/model/replay.h"

/* What is known of the locks on one line. Starts as zeros. */
typedef struct {
    uint8_t marks[HM_MAX_LINE_SIZE]; /* by offset */
} HmGuards;

/* The lock that one thread holds on one line. Starts as zeros. */
typedef struct {
    uint16_t lock;      /* the offset of the lock that it holds, plus one */
    uint16_t last_lock; /* likewise, for the one that it gave up last */
    bool has_used;      /* it has used other bytes since it took the lock */
    bool is_repeated;   /* it then updated the lock again without giving it up */
} HmHold;

enum {
    HM_GUARD_UPDATED = 1 << 0,
    HM_GUARD_RELEASED = 1 << 1,
};

static inline bool hm_is_lock(const HmGuards *guards, uint32_t offset)
{
    return guards->marks[offset] & HM_GUARD_RELEASED;
}

/* Follows an access. Returns the offset plus one of the lock that guards it, or 0. */
static inline uint16_t hm_guards_access(HmGuards *guards, HmHold *hold, uint16_t offset, uint32_t flags)
{
    /* A condition variable belongs with its mutex, although it may be signalled just after that is given up.
     */
    if (flags & HM_ON_CONDITION)
        return hold->lock ?: hold->last_lock;
    bool updates = hm_is_update(flags) && !(flags & HM_UNLOCKS), holds_this = hold->lock == offset + 1;
    if (updates)
        guards->marks[offset] |= HM_GUARD_UPDATED;
    else if (flags & HM_WRITE && guards->marks[offset])
        guards->marks[offset] |= HM_GUARD_RELEASED;

    if (!hm_is_lock(guards, offset)) {
        hold->has_used = true;
        return hold->is_repeated ? 0 : hold->lock;
    }
    if (updates && holds_this)
        hold->is_repeated |= hold->has_used;
    else if (updates)
        *hold = (HmHold){.lock = offset + 1};
    else if (flags & HM_WRITE && holds_this)
        *hold = (HmHold){.last_lock = offset + 1};
    return 0;
}
