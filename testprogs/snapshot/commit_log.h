/* The outcome of each recent transaction, in a ring. xid_generator.c decides when an entry can be reused. */
#pragma once

#include "xid.h"

#include <stdatomic.h>

typedef enum {
    XID_IN_PROGRESS,
    XID_COMMITTED,
    XID_ABORTED,
} XidStatus;

typedef struct {
    _Atomic uint8_t status;
} CommitLogEntry;

typedef struct {
    CommitLogEntry *entries;
    uint32_t size; /* a power of two, at most 2^30 */
} CommitLog;

static inline XidStatus commit_log_get(const CommitLog *log, Xid xid)
{
    return atomic_load_explicit(&log->entries[xid & (log->size - 1)].status, memory_order_acquire);
}

static inline void commit_log_set(const CommitLog *log, Xid xid, XidStatus status)
{
    atomic_store_explicit(&log->entries[xid & (log->size - 1)].status, status, memory_order_release);
}
