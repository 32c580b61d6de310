/* Which transactions had ended at one moment. A snapshot is private to its backend. */
#pragma once

#include "xid.h"

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    LOOKUP_LINEAR,
    LOOKUP_SORT, /* sorts on first use, then bisects */
    LOOKUP_HASH, /* builds a table on first use, from HASH_FROM_XIDS up */
} XidLookup;

enum {
    HASH_FROM_XIDS = 60
};

typedef struct {
    uint64_t searches;
    uint64_t indexes_built; /* sorts, or hash tables */
    uint64_t reuses;
} SnapshotTally;

typedef struct {
    Xid xmin;     /* every xid below it had ended */
    Xid xmax;     /* no xid from it upwards had ended */
    Xid horizon;  /* every xid below it has ended for all snapshots, present and future */
    Xid *running; /* the xids between xmin and xmax that had not ended */
    unsigned running_count;
    uint64_t completion_count; /* when it was built; 0 before the first time */

    XidLookup lookup;
    bool is_indexed; /* whoever changes `running` clears it */
    Xid *buckets;
    unsigned bucket_bits;
    SnapshotTally tally;
} Snapshot;

/* Sets errno on failure. */
bool snapshot_init(Snapshot *snapshot, XidLookup lookup, size_t most_running);
void snapshot_clear(Snapshot *snapshot);

bool snapshot_lists_as_running(Snapshot *snapshot, Xid xid);

static inline bool snapshot_saw_end_of(Snapshot *snapshot, Xid xid)
{
    return xid < snapshot->xmin || (xid < snapshot->xmax && !snapshot_lists_as_running(snapshot, xid));
}
