#include "snapshot.h"

#include "cpu.h"

#include <stdlib.h>
#include <string.h>

/* A table is at most half full. */
static unsigned bucket_bits_for(size_t count)
{
    unsigned bits = 1;
    while (((size_t)1 << bits) < 2 * count)
        bits++;
    return bits;
}

bool snapshot_init(Snapshot *snapshot, XidLookup lookup, size_t most_running)
{
    size_t buckets = lookup == LOOKUP_HASH ? (size_t)1 << bucket_bits_for(most_running) : 0;
    Xid *memory = aligned_alloc(ISOLATION, isolated_size((most_running + buckets) * sizeof(Xid)));
    if (!memory)
        return false;
    *snapshot = (Snapshot){.lookup = lookup, .running = memory, .buckets = memory + most_running};
    return true;
}

void snapshot_clear(Snapshot *snapshot)
{
    free(snapshot->running);
}

static bool search_linearly(const Snapshot *snapshot, Xid xid)
{
    for (unsigned i = 0; i < snapshot->running_count; i++) {
        if (snapshot->running[i] == xid)
            return true;
    }
    return false;
}

/* True once for each list of running xids. */
static bool needs_index(Snapshot *snapshot)
{
    if (snapshot->is_indexed)
        return false;
    snapshot->is_indexed = true;
    snapshot->tally.indexes_built++;
    return true;
}

static int compare_xids(const void *left, const void *right)
{
    Xid a = *(const Xid *)left, b = *(const Xid *)right;
    return (a > b) - (a < b);
}

static bool search_sorted(Snapshot *snapshot, Xid xid)
{
    if (needs_index(snapshot))
        qsort(snapshot->running, snapshot->running_count, sizeof(Xid), compare_xids);
    return bsearch(&xid, snapshot->running, snapshot->running_count, sizeof(Xid), compare_xids) != NULL;
}

/* The bucket that holds the xid, or the empty one where it belongs. */
static Xid *bucket_for(const Snapshot *snapshot, Xid xid)
{
    size_t mask = ((size_t)1 << snapshot->bucket_bits) - 1;
    size_t at = xid * 0x9e3779b97f4a7c15 >> (64 - snapshot->bucket_bits);
    while (snapshot->buckets[at] != XID_NONE && snapshot->buckets[at] != xid)
        at = (at + 1) & mask;
    return &snapshot->buckets[at];
}

static bool search_hashed(Snapshot *snapshot, Xid xid)
{
    if (needs_index(snapshot)) {
        snapshot->bucket_bits = bucket_bits_for(snapshot->running_count);
        memset(snapshot->buckets, 0, sizeof(Xid) << snapshot->bucket_bits);
        for (unsigned i = 0; i < snapshot->running_count; i++)
            *bucket_for(snapshot, snapshot->running[i]) = snapshot->running[i];
    }
    return *bucket_for(snapshot, xid) == xid;
}

bool snapshot_lists_as_running(Snapshot *snapshot, Xid xid)
{
    snapshot->tally.searches++;
    if (snapshot->lookup == LOOKUP_SORT)
        return search_sorted(snapshot, xid);
    if (snapshot->lookup == LOOKUP_HASH && snapshot->running_count >= HASH_FROM_XIDS)
        return search_hashed(snapshot, xid);
    return search_linearly(snapshot, xid);
}
