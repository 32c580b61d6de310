/*
 * Rows of one integer, each with a fixed number of versions. Readers take no lock.
 *
 * A writer may replace only a version that its snapshot sees, and gets its xid after that snapshot. So a
 * row's versions are ordered by their creators' xids, and need no links.
 */
#pragma once

#include "commit_log.h"
#include "snapshot.h"
#include "spinlock.h"

enum {
    VERSIONS_PER_ROW = 7
};

typedef struct {
    /* 0 when unused. Else the creator's xid, above a hint bit that says that it committed. */
    _Atomic uint64_t stamp;
    int64_t value;
} Version;

typedef struct {
    _Alignas(ISOLATION) SpinLock write_lock;
    Version versions[VERSIONS_PER_ROW];
} Row;

typedef struct {
    Row *rows;
    unsigned row_count;
    const CommitLog *log;
} Table;

/* What a transaction sees: a snapshot, and its own writes. */
typedef struct {
    const Snapshot *snapshot;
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
WriteResult table_write(const Table *table, unsigned row, const View *view, int64_t value);

/* Afterwards no version needs the commit log entry of a transaction that had ended before the call. */
void table_settle_versions(const Table *table);
