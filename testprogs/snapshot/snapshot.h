/* Which transactions had ended at one moment. A snapshot is private to its backend. */
#pragma once

#include "xid.h"

#include <stdbool.h>

typedef struct {
    Xid xmin;     /* every xid below it had ended */
    Xid xmax;     /* no xid from it upwards had ended */
    Xid horizon;  /* every xid below it has ended for all snapshots, present and future */
    Xid *running; /* the xids between xmin and xmax that had not ended */
    unsigned running_count;
} Snapshot;

static inline bool snapshot_saw_end_of(const Snapshot *snapshot, Xid xid)
{
    if (xid < snapshot->xmin)
        return true;
    if (xid >= snapshot->xmax)
        return false;
    for (unsigned i = 0; i < snapshot->running_count; i++) {
        if (snapshot->running[i] == xid)
            return false;
    }
    return true;
}
