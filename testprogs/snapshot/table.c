#include "table.h"

enum {
    STAMP_UNUSED = 0,
    STAMP_COMMITTED = 1,
};

static uint64_t stamp_of(Xid creator)
{
    return creator << 1;
}

static Xid creator_of(uint64_t stamp)
{
    return stamp >> 1;
}

typedef struct {
    Row *row;
    unsigned buffer;
} PinnedRow;

static PinnedRow pin_row(const Table *table, unsigned row)
{
    if (!table->pool.buffer_count)
        return (PinnedRow){.row = &table->rows[row]};
    unsigned buffer = buffer_pool_pin(&table->pool, row / ROWS_PER_PAGE);
    return (PinnedRow){&table->pool.frames[buffer].rows[row % ROWS_PER_PAGE], buffer};
}

/* A reader's hints dirty no page. They can be set again until table_settle_versions() has stored them. */
static void unpin_row(const Table *table, PinnedRow pinned, bool dirtied)
{
    if (table->pool.buffer_count)
        buffer_pool_unpin(&table->pool, pinned.buffer, dirtied);
}

void table_load(const Table *table, int64_t value)
{
    for (unsigned row = 0; row < table->row_count; row++) {
        Version *first = &table->rows[row].versions[0];
        atomic_init(&first->stamp, stamp_of(XID_INITIAL_LOAD) | STAMP_COMMITTED);
        atomic_init(&first->value, value);
    }
}

/*
 * Returns the stamp after copying any outcome into it: a commit sets the hint, an abort frees the version.
 *
 * The log entry may have passed to another xid since the stamp was loaded, but only after someone else
 * settled the stamp. So the entry is believed only if the stamp is unchanged afterwards.
 */
static uint64_t settle(const Table *table, Version *version)
{
    uint64_t stamp = atomic_load_explicit(&version->stamp, memory_order_acquire);
    while (stamp != STAMP_UNUSED && !(stamp & STAMP_COMMITTED)) {
        XidStatus status = commit_log_get(table->log, creator_of(stamp));
        if (status == XID_IN_PROGRESS) {
            uint64_t earlier = stamp;
            stamp = atomic_load_explicit(&version->stamp, memory_order_acquire);
            if (stamp == earlier)
                break;
        } else {
            uint64_t settled = status == XID_COMMITTED ? stamp | STAMP_COMMITTED : STAMP_UNUSED;
            if (atomic_compare_exchange_strong_explicit(&version->stamp, &stamp, settled,
                                                        memory_order_acq_rel, memory_order_acquire))
                return settled;
        }
    }
    return stamp;
}

void table_settle_versions(const Table *table)
{
    for (unsigned row = 0; row < table->row_count; row++) {
        PinnedRow pinned = pin_row(table, row);
        for (unsigned i = 0; i < VERSIONS_PER_ROW; i++)
            settle(table, &pinned.row->versions[i]);
        unpin_row(table, pinned, true);
    }
}

static bool is_visible(const View *view, uint64_t settled_stamp)
{
    if (settled_stamp & STAMP_COMMITTED)
        return snapshot_saw_end_of(view->snapshot, creator_of(settled_stamp));
    for (unsigned i = 0; i < view->own_xid_count; i++) {
        if (view->own_xids[i] == creator_of(settled_stamp))
            return true;
    }
    return false;
}

/* Other versions may be reused during the search, but the backend's xmin protects the one that it finds. */
int64_t table_read(const Table *table, unsigned row, const View *view)
{
    PinnedRow pinned = pin_row(table, row);
    Version *versions = pinned.row->versions;
    uint64_t newest_stamp = STAMP_UNUSED;
    unsigned newest = 0;

    for (unsigned i = 0; i < VERSIONS_PER_ROW; i++) {
        uint64_t stamp = settle(table, &versions[i]);
        if (stamp > newest_stamp && is_visible(view, stamp)) {
            newest_stamp = stamp;
            newest = i;
        }
    }
    int64_t value = atomic_load_explicit(&versions[newest].value, memory_order_acquire);
    unpin_row(table, pinned, false);
    return value;
}

/* A version is dead once every snapshot sees a newer one. An unused version counts as the oldest. */
static bool find_reusable(const uint64_t stamps[VERSIONS_PER_ROW], Xid horizon, unsigned *index)
{
    unsigned oldest = 0;
    uint64_t newest_seen_by_all = STAMP_UNUSED;

    for (unsigned i = 0; i < VERSIONS_PER_ROW; i++) {
        if (stamps[i] < stamps[oldest])
            oldest = i;
        if (creator_of(stamps[i]) < horizon && stamps[i] > newest_seen_by_all)
            newest_seen_by_all = stamps[i];
    }
    *index = oldest;
    return stamps[oldest] < newest_seen_by_all;
}

static WriteResult write_locked(const Table *table, Version *versions, const View *view, Xid horizon,
                                int64_t value)
{
    uint64_t own_stamp = stamp_of(view->own_xids[view->own_xid_count - 1]);
    uint64_t stamps[VERSIONS_PER_ROW];

    for (unsigned i = 0; i < VERSIONS_PER_ROW; i++) {
        stamps[i] = settle(table, &versions[i]);
        if (stamps[i] == own_stamp) {
            atomic_store_explicit(&versions[i].value, value, memory_order_release);
            return WRITE_DONE;
        }
        if (stamps[i] != STAMP_UNUSED && !is_visible(view, stamps[i]))
            return WRITE_CONFLICT;
    }

    unsigned target;
    if (!find_reusable(stamps, horizon, &target))
        return WRITE_NO_ROOM;
    atomic_store_explicit(&versions[target].value, value, memory_order_release);
    atomic_store_explicit(&versions[target].stamp, own_stamp, memory_order_release);
    return WRITE_DONE;
}

WriteResult table_write(const Table *table, unsigned row, const View *view, Xid horizon, int64_t value)
{
    PinnedRow pinned = pin_row(table, row);

    spinlock_acquire(&pinned.row->write_lock);
    WriteResult result = write_locked(table, pinned.row->versions, view, horizon, value);
    spinlock_release(&pinned.row->write_lock);
    unpin_row(table, pinned, result == WRITE_DONE);
    return result;
}
