/*
 * Rows of one integer, each with a fixed number of versions. Readers take no row lock.
 *
 * A writer may replace only a version that its snapshot sees, and gets its xid after that snapshot. So a
 * row's versions are ordered by their creators' xids, and need no links.
 */
#pragma once

#include "buffer_pool.h"
#include "commit_log.h"
#include "snapshot.h"

typedef struct {
    Row *rows; /* the pool's storage, when there is a pool */
    unsigned row_count;
    const CommitLog *log;
    BufferPool pool;
} Table;

/* What a transaction sees: a snapshot, and its own writes. */
typedef struct {
    Snapshot *snapshot;
    const Xid *own_xids; /* ascending; a write is made under the last */
    unsigned own_xid_count;
} View;

typedef enum {
    WRITE_DONE,
    WRITE_CONFLICT, /* a transaction that the snapshot does not see wrote the row first */
    WRITE_NO_ROOM,  /* versions or xids have run out; old snapshots hold them, or too many savepoints */
} WriteResult;

/* The rows must be zero. */
void table_load(const Table *table, int64_t value);

int64_t table_read(const Table *table, unsigned row, const View *view);

/* May reuse any version that is superseded below `horizon`. */
WriteResult table_write(const Table *table, unsigned row, const View *view, Xid horizon, int64_t value);

/* Afterwards no version needs the commit log entry of a transaction that had ended before the call. */
void table_settle_versions(const Table *table);
