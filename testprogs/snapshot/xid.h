/*
 * Transaction ids. They are 64 bits wide and never wrap. The proc array has room for only the low half, which
 * is enough because the commit log keeps every xid in use within 2^31 of every other.
 */
#pragma once

#include <stdint.h>

typedef uint64_t Xid;
typedef uint32_t ShortXid;

enum {
    XID_NONE = 0,
    XID_INITIAL_LOAD = 1, /* the creator of each row's first version */
};

/* Skips the xids whose low half would read as XID_NONE. */
static inline Xid xid_after(Xid xid)
{
    return (ShortXid)(xid + 1) == XID_NONE ? xid + 2 : xid + 1;
}

static inline Xid xid_widen(ShortXid low_half, Xid nearby)
{
    return nearby + (int32_t)(low_half - (ShortXid)nearby);
}

static inline Xid xid_min(Xid a, Xid b)
{
    return a < b ? a : b;
}
