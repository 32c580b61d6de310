/*
 * The old-snapshot threshold. Every snapshot notes its time and xmin, so that a writer that is out of room
 * can reuse versions that only snapshots older than the threshold need. Those snapshots then fail.
 */
#pragma once

#include "rwlock.h"
#include "xid.h"

typedef enum {
    OLD_SNAPSHOT_OFF,
    OLD_SNAPSHOT_ON,
    OLD_SNAPSHOT_FAST, /* leaves the map alone unless xmin or the tick has advanced */
} OldSnapshotMode;

enum {
    TICKS_PER_THRESHOLD = 8,
    TIME_MAP_SIZE = 2 * TICKS_PER_THRESHOLD,
};

/* The three spinlocks share a line, as PostgreSQL's did. */
typedef struct {
    SpinLock mutex_current;
    uint64_t current_tick;
    SpinLock mutex_latest_xmin;
    Xid latest_xmin;
    uint64_t latest_tick;
    SpinLock mutex_threshold;
    _Atomic Xid threshold_xid; /* a snapshot with a lower xmin may have lost versions */
} OldSnapshotControl;

typedef struct {
    uint64_t tick;
    Xid xmin; /* the highest of any snapshot in that tick */
} TimeMapEntry;

typedef struct {
    OldSnapshotMode mode;
    uint64_t tick_nanoseconds;
    OldSnapshotControl *control;
    Lock map_lock;
    TimeMapEntry *map;
} OldSnapshots;

void old_snapshots_note(const OldSnapshots *old, Xid xmin);

/* Gives up on the snapshots past the threshold. Returns the horizon of the rest, or XID_NONE. */
Xid old_snapshots_abandon(const OldSnapshots *old);

/* Ask after a read: one that met a reused version then also sees the threshold that allowed the reuse. */
static inline bool old_snapshots_abandoned(const OldSnapshots *old, Xid xmin)
{
    return xmin < atomic_load_explicit(&old->control->threshold_xid, memory_order_acquire);
}
