/* Layout tables for PostgreSQL 15's shared memory. The server is not rebuilt:
 *
 *     cc -c -I HITMAP/libanalyze/include -I /usr/include/postgresql/15/server postgresql-15.c
 *     hitmap record --layout postgresql-15.o -p POSTMASTER_PID --duration 10
 *
 * Compile it against the headers of the server that runs. */
#include <postgres.h>

#include <access/transam.h>
#include <storage/buf_internals.h>
#include <storage/bufmgr.h>
#include <storage/proc.h>
#include <utils/old_snapshot.h>

#include <hitmap/layout.h>

/* Lightweight locks. The numbers are those of storage/lwlocknames.h. */
HITMAP_LAYOUT(LWLock, tranche, state, waiters);
HITMAP_LAYOUT(LWLockPadded, HITMAP_NESTED(lock, LWLock));
HITMAP_POINTER(MainLWLockArray, LWLockPadded, NUM_FIXED_LWLOCKS);
HITMAP_NAME(MainLWLockArray, 1, "ShmemIndexLock");
HITMAP_NAME(MainLWLockArray, 2, "OidGenLock");
HITMAP_NAME(MainLWLockArray, 3, "XidGenLock");
HITMAP_NAME(MainLWLockArray, 4, "ProcArrayLock");
HITMAP_NAME(MainLWLockArray, 5, "SInvalReadLock");
HITMAP_NAME(MainLWLockArray, 6, "SInvalWriteLock");
HITMAP_NAME(MainLWLockArray, 7, "WALBufMappingLock");
HITMAP_NAME(MainLWLockArray, 8, "WALWriteLock");
HITMAP_NAME(MainLWLockArray, 9, "ControlFileLock");
HITMAP_NAME(MainLWLockArray, 11, "XactSLRULock");
HITMAP_NAME(MainLWLockArray, 12, "SubtransSLRULock");
HITMAP_NAME(MainLWLockArray, 13, "MultiXactGenLock");
HITMAP_NAME(MainLWLockArray, 14, "MultiXactOffsetSLRULock");
HITMAP_NAME(MainLWLockArray, 15, "MultiXactMemberSLRULock");
HITMAP_NAME(MainLWLockArray, 16, "RelCacheInitLock");
HITMAP_NAME(MainLWLockArray, 17, "CheckpointerCommLock");
HITMAP_NAME(MainLWLockArray, 18, "TwoPhaseStateLock");
HITMAP_NAME(MainLWLockArray, 19, "TablespaceCreateLock");
HITMAP_NAME(MainLWLockArray, 20, "BtreeVacuumLock");
HITMAP_NAME(MainLWLockArray, 21, "AddinShmemInitLock");
HITMAP_NAME(MainLWLockArray, 22, "AutovacuumLock");
HITMAP_NAME(MainLWLockArray, 23, "AutovacuumScheduleLock");
HITMAP_NAME(MainLWLockArray, 24, "SyncScanLock");
HITMAP_NAME(MainLWLockArray, 25, "RelationMappingLock");
HITMAP_NAME(MainLWLockArray, 26, "NotifySLRULock");
HITMAP_NAME(MainLWLockArray, 27, "NotifyQueueLock");
HITMAP_NAME(MainLWLockArray, 28, "SerializableXactHashLock");
HITMAP_NAME(MainLWLockArray, 29, "SerializableFinishedListLock");
HITMAP_NAME(MainLWLockArray, 30, "SerializablePredicateListLock");
HITMAP_NAME(MainLWLockArray, 31, "SerialSLRULock");
HITMAP_NAME(MainLWLockArray, 32, "SyncRepLock");
HITMAP_NAME(MainLWLockArray, 33, "BackgroundWorkerLock");
HITMAP_NAME(MainLWLockArray, 34, "DynamicSharedMemoryControlLock");
HITMAP_NAME(MainLWLockArray, 35, "AutoFileLock");
HITMAP_NAME(MainLWLockArray, 36, "ReplicationSlotAllocationLock");
HITMAP_NAME(MainLWLockArray, 37, "ReplicationSlotControlLock");
HITMAP_NAME(MainLWLockArray, 38, "CommitTsSLRULock");
HITMAP_NAME(MainLWLockArray, 39, "CommitTsLock");
HITMAP_NAME(MainLWLockArray, 40, "ReplicationOriginLock");
HITMAP_NAME(MainLWLockArray, 41, "MultiXactTruncationLock");
HITMAP_NAME(MainLWLockArray, 42, "OldSnapshotTimeMapLock");
HITMAP_NAME(MainLWLockArray, 43, "LogicalRepWorkerLock");
HITMAP_NAME(MainLWLockArray, 44, "XactTruncationLock");
HITMAP_NAME(MainLWLockArray, 46, "WrapLimitsVacuumLock");
HITMAP_NAME(MainLWLockArray, 47, "NotifyQueueTailLock");
HITMAP_NAME_RANGE(MainLWLockArray, BUFFER_MAPPING_LWLOCK_OFFSET, NUM_BUFFER_PARTITIONS, "BufferMapping");
HITMAP_NAME_RANGE(MainLWLockArray, LOCK_MANAGER_LWLOCK_OFFSET, NUM_LOCK_PARTITIONS, "LockManager");
HITMAP_NAME_RANGE(MainLWLockArray, PREDICATELOCK_MANAGER_LWLOCK_OFFSET, NUM_PREDICATELOCK_PARTITIONS,
                  "PredicateLockManager");

/* Buffer headers. */
HITMAP_LAYOUT(BufferDesc, tag, buf_id, state, wait_backend_pgprocno, freeNext,
              HITMAP_NESTED(content_lock, LWLock));
HITMAP_LAYOUT(BufferDescPadded, HITMAP_NESTED(bufferdesc, BufferDesc));
HITMAP_GLOBAL(NBuffers, int);
HITMAP_POINTER(BufferDescriptors, BufferDescPadded, NBuffers);

/* Backends, and the dense arrays that a snapshot scans. */
HITMAP_LAYOUT(PGPROC, links, sem, waitStatus, procLatch, xid, xmin, lxid, pid, pgxactoff, pgprocno, backendId,
              databaseId, lwWaiting, lwWaitMode, lwWaitLink, waitLock, delayChkptFlags, statusFlags,
              myProcLocks, subxidStatus, subxids, procArrayGroupMember, procArrayGroupNext, wait_event_info,
              clogGroupMember, clogGroupNext, HITMAP_NESTED(fpInfoLock, LWLock), fpLockBits,
              HITMAP_ARRAY(fpRelId, Oid), fpVXIDLock, fpLocalTransactionId, lockGroupLeader);
HITMAP_LAYOUT(PROC_HDR, allProcs, xids, subxidStates, statusFlags, allProcCount, freeProcs,
              procArrayGroupFirst, clogGroupFirst, walwriterLatch, checkpointerLatch, spins_per_delay);
HITMAP_LAYOUT(XidCacheStatus, count, overflowed);
HITMAP_POINTER(ProcGlobal, PROC_HDR, 1);
HITMAP_POINTER(ProcGlobal->allProcs, PGPROC, ProcGlobal->allProcCount);
HITMAP_POINTER(ProcGlobal->xids, TransactionId, ProcGlobal->allProcCount);
HITMAP_POINTER(ProcGlobal->subxidStates, XidCacheStatus, ProcGlobal->allProcCount);
HITMAP_POINTER(ProcGlobal->statusFlags, uint8, ProcGlobal->allProcCount);

/* Transaction ids. */
HITMAP_LAYOUT(VariableCacheData, nextOid, oidCount, nextXid, oldestXid, xidVacLimit, xidWarnLimit,
              xidStopLimit, xidWrapLimit, oldestXidDB, oldestCommitTsXid, newestCommitTsXid,
              latestCompletedXid, xactCompletionCount, oldestClogXid);
HITMAP_POINTER(ShmemVariableCache, VariableCacheData, 1);

/* Used by every snapshot while old_snapshot_threshold is on. */
HITMAP_LAYOUT(OldSnapshotControlData, mutex_current, current_timestamp, mutex_latest_xmin, latest_xmin,
              next_map_update, mutex_threshold, threshold_timestamp, threshold_xid, head_offset,
              head_timestamp, count_used);
HITMAP_POINTER(oldSnapshotControl, OldSnapshotControlData, 1);
