/* Hands out xids in order, and reuses the commit log's entries so that a run can last for ever. */
#pragma once

#include "proc_array.h"
#include "table.h"

typedef struct {
    Xid next;
    Xid limit; /* the first xid whose log entry a version may still need */
} XidRange;

typedef struct {
    Lock lock; /* guards `range` */
    XidRange *range;
    const CommitLog *log;
    const ProcArray *procs;
    const Table *table;
} XidGenerator;

/* Sets errno on failure. */
bool xid_generator_init(const XidGenerator *generator, Xid latest_completed);

/* Advertises the xid in the backend's slot. Returns XID_NONE when `horizon` is a whole log behind. */
Xid xid_generator_assign(const XidGenerator *generator, unsigned backend, Xid horizon);
