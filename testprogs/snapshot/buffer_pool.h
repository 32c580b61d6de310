/*
 * A pool of fewer buffers than there are pages. Rows are used only in a pinned buffer, and pages are copied
 * in and out. A backend holds one pin at a time and waits for no page while it does, so any size will serve.
 */
#pragma once

#include "row.h"

#include <semaphore.h>

enum {
    ROWS_PER_PAGE = 4,
    NO_BUFFER = 0, /* buffers are numbered from 1 where they may be absent */
};

typedef enum {
    EVICTION_SPINLOCK,  /* one lock for the hand and the free list, retaken for each buffer examined */
    EVICTION_ATOMIC,    /* the hand is an atomic counter */
    EVICTION_RECLAIMER, /* a background task sweeps, and keeps the free list filled */
} Eviction;

typedef struct {
    Row rows[ROWS_PER_PAGE];
} Page;

typedef struct {
    SpinLock lock; /* held to pin the page, to read it in and to evict it */
    uint32_t buffer;
} PageEntry;

typedef struct {
    _Alignas(CACHE_LINE) _Atomic uint32_t state; /* pins and a usage count */
    uint32_t page;
    atomic_bool dirty;
    uint32_t next_free;
} BufferDesc;

typedef struct {
    SpinLock lock;
    _Atomic uint64_t hand;
    _Atomic uint32_t free_count;
    uint32_t first_free;
    _Alignas(ISOLATION) atomic_bool reclaimer_called;
    _Atomic uint32_t users; /* backends that have yet to finish */
    sem_t reclaimer_bell;
} Strategy;

typedef struct {
    unsigned buffer_count; /* 0 when there is no pool */
    Eviction eviction;
    Page *storage, *frames;
    PageEntry *page_table;
    BufferDesc *buffers;
    Strategy *strategy;
} BufferPool;

/* The memory that `pool` points to must be zero. Sets errno on failure. */
bool buffer_pool_init(const BufferPool *pool);

/* Returns the index of the buffer that holds the page. */
unsigned buffer_pool_pin(const BufferPool *pool, unsigned page);
void buffer_pool_unpin(const BufferPool *pool, unsigned buffer, bool dirtied);

/* The reclaimer's whole life. It ends once each of the expected users has left. */
void buffer_pool_expect_users(const BufferPool *pool, unsigned count);
void buffer_pool_reclaim(const BufferPool *pool);
void buffer_pool_leave(const BufferPool *pool);

static inline bool buffer_pool_has_reclaimer(const BufferPool *pool)
{
    return pool->buffer_count && pool->eviction == EVICTION_RECLAIMER;
}
