/* Layout tables for PostgreSQL 13, the last version with PGXACT. Compile against the server's own headers:
 *
 *     cc -c -I HITMAP/libanalyze/include -I "$(pg_config --includedir-server)" postgresql-13.c
 */
#include "postgresql-13-14.h"

#if PG_VERSION_NUM / 10000 != 13
#error "these tables are for PostgreSQL 13"
#endif

HITMAP_LAYOUT(PGXACT, xid, xmin, vacuumFlags, overflowed, nxids);
HITMAP_LAYOUT(PROC_HDR, allPgXact);
HITMAP_LAYOUT(VariableCacheData, nextFullXid);
HITMAP_POINTER(ProcGlobal->allPgXact, PGXACT, ProcGlobal->allProcCount);
