/* The proc array: each backend advertises its transaction in a slot, and every snapshot scans them all. */
#pragma once

#include "rwlock.h"
#include "slots.h"
#include "snapshot.h"

typedef struct {
    uint32_t count;
    uint32_t numbers[]; /* ascending */
} SlotList;

static inline size_t slot_list_size(unsigned count)
{
    return sizeof(SlotList) + count * sizeof(uint32_t);
}

typedef struct {
    Xid latest_xid;
    uint64_t count; /* of transactions that ended with an xid, from 1; kept only for snapshot reuse */
} Completed;

typedef struct {
    Lock lock; /* guards `completed`, the slots' flags, and the removal of an xid from a slot */
    Completed *completed;
    SlotList *list;
    char *slots, *backends;
    size_t slot_stride, backend_stride; /* a layout is only strides, so the scan does not branch on it */
    DenseArrays dense;                  /* NULLs unless the layout is dense, which has a scan of its own */
    bool reuses_snapshots;
} ProcArray;

/* The memory that `array` points to must be zero. Sets errno on failure. */
bool proc_array_init(const ProcArray *array, unsigned slot_count, Xid latest_completed);

void proc_array_set_connected(const ProcArray *array, unsigned backend, bool connected);

/* `snapshot->running` needs room for MAX_XIDS_PER_BACKEND xids from each backend. */
void proc_array_take_snapshot(const ProcArray *array, unsigned backend, Snapshot *snapshot);

/* Whether taking a snapshot may leave its horizon as it was: still safe, but older than it need be. */
static inline bool proc_array_horizon_lags(const ProcArray *array)
{
    return array->dense.xids || array->reuses_snapshots;
}

/* Reads every backend's xmin. */
Xid proc_array_find_horizon(const ProcArray *array);

/* Lets the versions that only this backend's snapshot needed be reused. */
void proc_array_clear_xmin(const ProcArray *array, unsigned backend);

/* Call it under XidGenLock, so that no later xid can complete before this one can be seen. */
void proc_array_advertise_xid(const ProcArray *array, unsigned backend, Xid xid);

/* Ends all of the backend's xids in one step. Their outcomes must be in the commit log already. */
void proc_array_end_transaction(const ProcArray *array, unsigned backend, Xid latest_xid);
