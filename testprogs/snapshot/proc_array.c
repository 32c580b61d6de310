#include "proc_array.h"

static ProcSlot *slot_at(const ProcArray *array, unsigned backend)
{
    return (ProcSlot *)(array->slots + backend * array->slot_stride);
}

static Backend *backend_at(const ProcArray *array, unsigned backend)
{
    return (Backend *)(array->backends + backend * array->backend_stride);
}

bool proc_array_init(const ProcArray *array, unsigned slot_count, Xid latest_completed)
{
    *array->completed = (Completed){.latest_xid = latest_completed, .count = 1};
    array->list->count = slot_count;
    for (unsigned i = 0; i < slot_count; i++)
        array->list->numbers[i] = i;
    return rwlock_init(array->lock.shared);
}

void proc_array_set_connected(const ProcArray *array, unsigned backend, bool connected)
{
    uint8_t flags = connected ? SLOT_CONNECTED : 0;

    rwlock_acquire_exclusive(array->lock);
    slot_at(array, backend)->flags = flags;
    if (array->dense.flags)
        array->dense.flags[backend] = flags;
    rwlock_release_exclusive(array->lock);
}

/* An xid that appears during the scan is at least xmax, so missing it does no harm. */
static inline void collect_xids(const ProcArray *array, unsigned backend, ShortXid short_xid,
                                _Atomic uint8_t *subxid_count, Snapshot *snapshot)
{
    Xid xid = xid_widen(short_xid, snapshot->xmax);
    if (short_xid == XID_NONE || xid >= snapshot->xmax)
        return;
    snapshot->xmin = xid_min(snapshot->xmin, xid);
    snapshot->running[snapshot->running_count++] = xid;

    unsigned count = atomic_load_explicit(subxid_count, memory_order_acquire);
    for (unsigned i = 0; i < count; i++) {
        ShortXid subxid = atomic_load_explicit(&backend_at(array, backend)->subxids[i], memory_order_relaxed);
        snapshot->running[snapshot->running_count++] = xid_widen(subxid, snapshot->xmax);
    }
}

static void scan_slot(const ProcArray *array, unsigned backend, Snapshot *snapshot)
{
    ProcSlot *slot = slot_at(array, backend);
    if (!(slot->flags & SLOT_CONNECTED))
        return;

    /* Acquire, so that the owner's reads under an earlier xmin come before our reuse of what it read. */
    ShortXid xmin = atomic_load_explicit(&slot->xmin, memory_order_acquire);
    if (xmin != XID_NONE)
        snapshot->horizon = xid_min(snapshot->horizon, xid_widen(xmin, snapshot->xmax));

    collect_xids(array, backend, atomic_load_explicit(&slot->xid, memory_order_relaxed), &slot->subxid_count,
                 snapshot);
}

/*
 * The horizon also covers a backend that is scanning now and has not stored its xmin yet: no xid ends while
 * the lock is shared, so that backend arrives at the same xmin as this one.
 */
static void scan_slots(const ProcArray *array, Snapshot *snapshot)
{
    snapshot->horizon = snapshot->xmax;
    for (unsigned i = 0; i < array->list->count; i++)
        scan_slot(array, array->list->numbers[i], snapshot);
    snapshot->horizon = xid_min(snapshot->horizon, snapshot->xmin);
}

static void scan_dense_arrays(const ProcArray *array, Snapshot *snapshot)
{
    DenseArrays dense = array->dense;
    for (unsigned i = 0, count = array->list->count; i < count; i++) {
        ShortXid xid = atomic_load_explicit(&dense.xids[i], memory_order_relaxed);
        if (xid != XID_NONE && dense.flags[i] & SLOT_CONNECTED)
            collect_xids(array, i, xid, &dense.subxid_counts[i], snapshot);
    }
}

static void build_snapshot(const ProcArray *array, Snapshot *snapshot)
{
    snapshot->xmin = snapshot->xmax = xid_after(array->completed->latest_xid);
    snapshot->running_count = 0;
    snapshot->is_indexed = false;
    if (array->dense.xids)
        scan_dense_arrays(array, snapshot);
    else
        scan_slots(array, snapshot);
}

void proc_array_take_snapshot(const ProcArray *array, unsigned backend, Snapshot *snapshot)
{
    rwlock_acquire_shared(array->lock);

    if (array->reuses_snapshots && snapshot->completion_count == array->completed->count) {
        snapshot->tally.reuses++;
    } else {
        build_snapshot(array, snapshot);
        if (array->reuses_snapshots)
            snapshot->completion_count = array->completed->count;
    }

    ProcSlot *own = slot_at(array, backend);
    if (atomic_load_explicit(&own->xmin, memory_order_relaxed) == XID_NONE)
        atomic_store_explicit(&own->xmin, (ShortXid)snapshot->xmin, memory_order_release);

    rwlock_release_shared(array->lock);
}

static Xid lower_to(Xid horizon, ShortXid bound, Xid nearby)
{
    return bound == XID_NONE ? horizon : xid_min(horizon, xid_widen(bound, nearby));
}

Xid proc_array_find_horizon(const ProcArray *array)
{
    rwlock_acquire_shared(array->lock);
    Xid xmax = xid_after(array->completed->latest_xid), horizon = xmax;
    for (unsigned i = 0; i < array->list->count; i++) {
        ProcSlot *slot = slot_at(array, array->list->numbers[i]);
        horizon = lower_to(horizon, atomic_load_explicit(&slot->xmin, memory_order_acquire), xmax);
        horizon = lower_to(horizon, atomic_load_explicit(&slot->xid, memory_order_relaxed), xmax);
    }
    rwlock_release_shared(array->lock);
    return horizon;
}

void proc_array_clear_xmin(const ProcArray *array, unsigned backend)
{
    atomic_store_explicit(&slot_at(array, backend)->xmin, XID_NONE, memory_order_release);
}

static void set_xid(const ProcArray *array, unsigned backend, ShortXid xid)
{
    atomic_store_explicit(&slot_at(array, backend)->xid, xid, memory_order_relaxed);
    if (array->dense.xids)
        atomic_store_explicit(&array->dense.xids[backend], xid, memory_order_relaxed);
}

/* The dense copy shares its line with other backends', so it is written only when it changes. */
static void set_subxid_count(const ProcArray *array, unsigned backend, uint8_t count)
{
    ProcSlot *slot = slot_at(array, backend);
    if (array->dense.subxid_counts &&
        count != atomic_load_explicit(&slot->subxid_count, memory_order_relaxed))
        atomic_store_explicit(&array->dense.subxid_counts[backend], count, memory_order_release);
    atomic_store_explicit(&slot->subxid_count, count, memory_order_release);
}

void proc_array_advertise_xid(const ProcArray *array, unsigned backend, Xid xid)
{
    ProcSlot *slot = slot_at(array, backend);
    if (atomic_load_explicit(&slot->xid, memory_order_relaxed) == XID_NONE) {
        set_xid(array, backend, (ShortXid)xid);
        return;
    }
    uint8_t count = atomic_load_explicit(&slot->subxid_count, memory_order_relaxed);
    atomic_store_explicit(&backend_at(array, backend)->subxids[count], (ShortXid)xid, memory_order_relaxed);
    set_subxid_count(array, backend, count + 1);
}

void proc_array_end_transaction(const ProcArray *array, unsigned backend, Xid latest_xid)
{
    rwlock_acquire_exclusive(array->lock);
    set_xid(array, backend, XID_NONE);
    atomic_store_explicit(&slot_at(array, backend)->xmin, XID_NONE, memory_order_relaxed);
    set_subxid_count(array, backend, 0);
    if (latest_xid > array->completed->latest_xid)
        array->completed->latest_xid = latest_xid;
    if (array->reuses_snapshots)
        array->completed->count++;
    rwlock_release_exclusive(array->lock);
}
