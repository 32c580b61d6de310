#include "proc_array.h"

static ProcSlot *slot_at(const ProcArray *array, unsigned backend)
{
    return (ProcSlot *)((char *)array->slots + backend * array->slot_stride);
}

bool proc_array_init(const ProcArray *array, unsigned backend_count, Xid latest_completed)
{
    array->completed->latest_xid = latest_completed;
    array->list->count = backend_count;
    for (unsigned i = 0; i < backend_count; i++)
        array->list->numbers[i] = i;
    return rwlock_init(array->lock);
}

void proc_array_set_connected(const ProcArray *array, unsigned backend, bool connected)
{
    rwlock_acquire_exclusive(array->lock);
    slot_at(array, backend)->flags = connected ? SLOT_CONNECTED : 0;
    rwlock_release_exclusive(array->lock);
}

static void collect_subxids(Snapshot *snapshot, Backend *backend, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        ShortXid subxid = atomic_load_explicit(&backend->subxids[i], memory_order_relaxed);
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

    /* An xid that appears during the scan is at least xmax, so missing it does no harm. */
    ShortXid short_xid = atomic_load_explicit(&slot->xid, memory_order_relaxed);
    Xid xid = xid_widen(short_xid, snapshot->xmax);
    if (short_xid == XID_NONE || xid >= snapshot->xmax)
        return;
    snapshot->xmin = xid_min(snapshot->xmin, xid);
    snapshot->running[snapshot->running_count++] = xid;
    collect_subxids(snapshot, &array->backends[backend],
                    atomic_load_explicit(&slot->subxid_count, memory_order_acquire));
}

/*
 * The horizon also covers a backend that is scanning now and has not stored its xmin yet: no xid ends while
 * the lock is shared, so that backend arrives at the same xmin as this one.
 */
void proc_array_take_snapshot(const ProcArray *array, unsigned backend, Snapshot *snapshot)
{
    rwlock_acquire_shared(array->lock);

    Xid xmax = xid_after(array->completed->latest_xid);
    *snapshot = (Snapshot){.xmin = xmax, .xmax = xmax, .horizon = xmax, .running = snapshot->running};
    for (unsigned i = 0; i < array->list->count; i++)
        scan_slot(array, array->list->numbers[i], snapshot);
    snapshot->horizon = xid_min(snapshot->horizon, snapshot->xmin);

    ProcSlot *own = slot_at(array, backend);
    if (atomic_load_explicit(&own->xmin, memory_order_relaxed) == XID_NONE)
        atomic_store_explicit(&own->xmin, (ShortXid)snapshot->xmin, memory_order_release);

    rwlock_release_shared(array->lock);
}

void proc_array_clear_xmin(const ProcArray *array, unsigned backend)
{
    atomic_store_explicit(&slot_at(array, backend)->xmin, XID_NONE, memory_order_release);
}

void proc_array_advertise_xid(const ProcArray *array, unsigned backend, Xid xid)
{
    ProcSlot *slot = slot_at(array, backend);
    if (atomic_load_explicit(&slot->xid, memory_order_relaxed) == XID_NONE) {
        atomic_store_explicit(&slot->xid, (ShortXid)xid, memory_order_relaxed);
        return;
    }
    uint8_t count = atomic_load_explicit(&slot->subxid_count, memory_order_relaxed);
    atomic_store_explicit(&array->backends[backend].subxids[count], (ShortXid)xid, memory_order_relaxed);
    atomic_store_explicit(&slot->subxid_count, count + 1, memory_order_release);
}

void proc_array_end_transaction(const ProcArray *array, unsigned backend, Xid latest_xid)
{
    ProcSlot *slot = slot_at(array, backend);

    rwlock_acquire_exclusive(array->lock);
    atomic_store_explicit(&slot->xid, XID_NONE, memory_order_relaxed);
    atomic_store_explicit(&slot->xmin, XID_NONE, memory_order_relaxed);
    atomic_store_explicit(&slot->subxid_count, 0, memory_order_relaxed);
    if (latest_xid > array->completed->latest_xid)
        array->completed->latest_xid = latest_xid;
    rwlock_release_exclusive(array->lock);
}
