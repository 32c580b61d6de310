/* The proc array: each backend advertises its transaction in a slot, and every snapshot scans them all. */
#pragma once

#include "rwlock.h"
#include "snapshot.h"

enum {
    MAX_SUBXIDS = 8,
    MAX_XIDS_PER_BACKEND = 1 + MAX_SUBXIDS,
    BACKEND_SIZE = 816, /* PGPROC in PostgreSQL 10 */
};

enum {
    SLOT_CONNECTED = 1 << 0,
};

typedef struct {
    _Atomic ShortXid xid;
    _Atomic ShortXid xmin;
    uint8_t flags;
    _Atomic uint8_t subxid_count;
} ProcSlot;

typedef struct {
    _Alignas(CACHE_LINE) ProcSlot slot;
} ProcSlotLine64;

/* The part of a backend's shared state that a scan rarely needs. */
typedef struct {
    _Atomic ShortXid subxids[MAX_SUBXIDS];
    char ballast[BACKEND_SIZE - MAX_SUBXIDS * sizeof(ShortXid)];
} Backend;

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
} Completed;

typedef struct {
    RwLock *lock; /* guards `completed`, the slots' flags, and the removal of an xid from a slot */
    Completed *completed;
    SlotList *list;
    void *slots;
    size_t slot_stride; /* a layout is only a stride, so the scan does not branch on it */
    Backend *backends;
} ProcArray;

_Static_assert(sizeof(ProcSlot) == 12, "the size of PGXACT");
_Static_assert(offsetof(ProcSlot, xid) == 0 && offsetof(ProcSlot, xmin) == 4, "the offsets in PGXACT");

/* The memory that `array` points to must be zero. Sets errno on failure. */
bool proc_array_init(const ProcArray *array, unsigned backend_count, Xid latest_completed);

void proc_array_set_connected(const ProcArray *array, unsigned backend, bool connected);

/* `snapshot->running` needs room for MAX_XIDS_PER_BACKEND xids from each backend. */
void proc_array_take_snapshot(const ProcArray *array, unsigned backend, Snapshot *snapshot);

/* Lets the versions that only this backend's snapshot needed be reused. */
void proc_array_clear_xmin(const ProcArray *array, unsigned backend);

/* Call it under XidGenLock, so that no later xid can complete before this one can be seen. */
void proc_array_advertise_xid(const ProcArray *array, unsigned backend, Xid xid);

/* Ends all of the backend's xids in one step. Their outcomes must be in the commit log already. */
void proc_array_end_transaction(const ProcArray *array, unsigned backend, Xid latest_xid);
