#include "old_snapshot.h"

#include <time.h>

/* Never less than any backend has been told before. */
static uint64_t current_tick(const OldSnapshots *old)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t tick = (now.tv_sec * UINT64_C(1000000000) + now.tv_nsec) / old->tick_nanoseconds;

    OldSnapshotControl *control = old->control;
    spinlock_acquire(&control->mutex_current);
    if (tick > control->current_tick)
        control->current_tick = tick;
    tick = control->current_tick;
    spinlock_release(&control->mutex_current);
    return tick;
}

static bool advance_latest(OldSnapshotControl *control, uint64_t tick, Xid xmin)
{
    spinlock_acquire(&control->mutex_latest_xmin);
    bool advanced = xmin > control->latest_xmin || tick > control->latest_tick;
    if (xmin > control->latest_xmin)
        control->latest_xmin = xmin;
    if (tick > control->latest_tick)
        control->latest_tick = tick;
    spinlock_release(&control->mutex_latest_xmin);
    return advanced;
}

void old_snapshots_note(const OldSnapshots *old, Xid xmin)
{
    uint64_t tick = current_tick(old);
    if (!advance_latest(old->control, tick, xmin) && old->mode == OLD_SNAPSHOT_FAST)
        return;

    rwlock_acquire_exclusive(old->map_lock);
    TimeMapEntry *entry = &old->map[tick % TIME_MAP_SIZE];
    if (tick > entry->tick || (tick == entry->tick && xmin > entry->xmin))
        *entry = (TimeMapEntry){.tick = tick, .xmin = xmin};
    rwlock_release_exclusive(old->map_lock);
}

/* Snapshots' xmins never go down, so one below an old entry's was taken before that entry was made. */
Xid old_snapshots_abandon(const OldSnapshots *old)
{
    uint64_t tick = current_tick(old);
    Xid horizon = XID_NONE;

    rwlock_acquire_shared(old->map_lock);
    for (unsigned i = 0; i < TIME_MAP_SIZE; i++) {
        if (old->map[i].tick + TICKS_PER_THRESHOLD < tick && old->map[i].xmin > horizon)
            horizon = old->map[i].xmin;
    }
    rwlock_release_shared(old->map_lock);

    OldSnapshotControl *control = old->control;
    spinlock_acquire(&control->mutex_threshold);
    if (horizon > atomic_load_explicit(&control->threshold_xid, memory_order_relaxed))
        atomic_store_explicit(&control->threshold_xid, horizon, memory_order_release);
    spinlock_release(&control->mutex_threshold);
    return horizon;
}
