/* Layout tables for PostgreSQL 14, where xmin is in PGPROC and a snapshot scans dense arrays:
 *
 *     cc -c -I HITMAP/libanalyze/include -I "$(pg_config --includedir-server)" postgresql-14.c
 */
#include "postgresql-13-14.h"

#if PG_VERSION_NUM / 10000 != 14
#error "these tables are for PostgreSQL 14"
#endif

HITMAP_LAYOUT(PGPROC, xid, xmin, pgxactoff, statusFlags, subxidStatus);
HITMAP_LAYOUT(PROC_HDR, xids, subxidStates, statusFlags);
HITMAP_LAYOUT(VariableCacheData, nextXid, xactCompletionCount);
HITMAP_LAYOUT(XidCacheStatus, count, overflowed);
HITMAP_POINTER(ProcGlobal->xids, TransactionId, ProcGlobal->allProcCount);
HITMAP_POINTER(ProcGlobal->subxidStates, XidCacheStatus, ProcGlobal->allProcCount);
HITMAP_POINTER(ProcGlobal->statusFlags, uint8, ProcGlobal->allProcCount);
