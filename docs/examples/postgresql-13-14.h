/* The layout tables that PostgreSQL 13 and 14 have in common. */
#pragma once

#include <postgres.h>

#include <access/transam.h>
#include <storage/buf_internals.h>
#include <storage/bufmgr.h>
#include <storage/proc.h>

#include <hitmap/layout.h>

/* The locks of a busy server, numbered as in storage/lwlocknames.h. Others read MainLWLockArray[N]. */
HITMAP_LAYOUT(LWLock, tranche, state, waiters);
HITMAP_LAYOUT(LWLockPadded, HITMAP_NESTED(lock, LWLock));
HITMAP_POINTER(MainLWLockArray, LWLockPadded, NUM_FIXED_LWLOCKS);
HITMAP_NAME_RANGE(MainLWLockArray, BUFFER_MAPPING_LWLOCK_OFFSET, NUM_BUFFER_PARTITIONS, "BufferMapping");
HITMAP_NAME_RANGE(MainLWLockArray, LOCK_MANAGER_LWLOCK_OFFSET, NUM_LOCK_PARTITIONS, "LockManager");
HITMAP_NAME(MainLWLockArray, 3, "XidGenLock");
HITMAP_NAME(MainLWLockArray, 4, "ProcArrayLock");
HITMAP_NAME(MainLWLockArray, 8, "WALWriteLock");
HITMAP_NAME(MainLWLockArray, 11, "XactSLRULock");
HITMAP_NAME(MainLWLockArray, 42, "OldSnapshotTimeMapLock");

HITMAP_LAYOUT(BufferDesc, tag, buf_id, state, wait_backend_pid, freeNext,
              HITMAP_NESTED(content_lock, LWLock));
HITMAP_LAYOUT(BufferDescPadded, HITMAP_NESTED(bufferdesc, BufferDesc));
HITMAP_GLOBAL(NBuffers, int);
HITMAP_POINTER(BufferDescriptors, BufferDescPadded, NBuffers);

/* Each version's own file adds to these tables. */
HITMAP_LAYOUT(PGPROC, links, sem, procLatch, lxid, pid, pgprocno, backendId, databaseId, lwWaiting,
              lwWaitLink, delayChkpt, myProcLocks, subxids, wait_event_info,
              HITMAP_NESTED(fpInfoLock, LWLock), fpLockBits, HITMAP_ARRAY(fpRelId, Oid), fpVXIDLock,
              fpLocalTransactionId, lockGroupLeader);
HITMAP_LAYOUT(PROC_HDR, allProcs, allProcCount, procArrayGroupFirst, clogGroupFirst);
HITMAP_LAYOUT(VariableCacheData, nextOid, oldestXid, latestCompletedXid);
HITMAP_POINTER(ProcGlobal, PROC_HDR, 1);
HITMAP_POINTER(ProcGlobal->allProcs, PGPROC, ProcGlobal->allProcCount);
HITMAP_POINTER(ShmemVariableCache, VariableCacheData, 1);
