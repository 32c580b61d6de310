#include "buffer_pool.h"

#include <string.h>

enum {
    ONE_PIN = 1,
    PINS = (1 << 16) - 1,
    ONE_USE = 1 << 16,
    MOST_USES = 5 * ONE_USE,
};

/* A buffer on the free list holds no page and keeps one pin, which passes to whoever takes it. */
static void push_free(const BufferPool *pool, unsigned buffer)
{
    Strategy *strategy = pool->strategy;
    spinlock_acquire(&strategy->lock);
    pool->buffers[buffer].next_free = strategy->first_free;
    strategy->first_free = buffer + 1;
    uint32_t count = atomic_load_explicit(&strategy->free_count, memory_order_relaxed);
    atomic_store_explicit(&strategy->free_count, count + 1, memory_order_relaxed);
    spinlock_release(&strategy->lock);
}

static uint32_t free_count(const BufferPool *pool)
{
    return atomic_load_explicit(&pool->strategy->free_count, memory_order_relaxed);
}

static bool pop_free(const BufferPool *pool, unsigned *buffer)
{
    Strategy *strategy = pool->strategy;
    if (pool->eviction != EVICTION_SPINLOCK && free_count(pool) == 0)
        return false;

    spinlock_acquire(&strategy->lock);
    bool found = strategy->first_free != NO_BUFFER;
    if (found) {
        *buffer = strategy->first_free - 1;
        strategy->first_free = pool->buffers[*buffer].next_free;
        atomic_store_explicit(&strategy->free_count, free_count(pool) - 1, memory_order_relaxed);
    }
    spinlock_release(&strategy->lock);
    return found;
}

bool buffer_pool_init(const BufferPool *pool)
{
    for (unsigned buffer = 0; buffer < pool->buffer_count; buffer++) {
        atomic_init(&pool->buffers[buffer].state, ONE_PIN);
        push_free(pool, buffer);
    }
    return sem_init(&pool->strategy->reclaimer_bell, true, 0) == 0;
}

static unsigned advance_hand(const BufferPool *pool)
{
    Strategy *strategy = pool->strategy;
    if (pool->eviction != EVICTION_SPINLOCK)
        return atomic_fetch_add_explicit(&strategy->hand, 1, memory_order_relaxed) % pool->buffer_count;

    spinlock_acquire(&strategy->lock);
    uint64_t hand = atomic_load_explicit(&strategy->hand, memory_order_relaxed);
    atomic_store_explicit(&strategy->hand, hand + 1, memory_order_relaxed);
    spinlock_release(&strategy->lock);
    return hand % pool->buffer_count;
}

/* Pins a buffer that is neither in use nor lately used. One that was lately used loses a use. */
static bool claim(BufferDesc *desc)
{
    uint32_t state = atomic_load_explicit(&desc->state, memory_order_relaxed);
    return !(state & PINS) &&
           atomic_compare_exchange_strong_explicit(&desc->state, &state, state ? state - ONE_USE : ONE_PIN,
                                                   memory_order_acquire, memory_order_relaxed) &&
           state == 0;
}

/* It only tries the page's lock, because the caller may hold another page's. */
static bool evict(const BufferPool *pool, unsigned buffer)
{
    BufferDesc *desc = &pool->buffers[buffer];
    PageEntry *entry = &pool->page_table[desc->page];
    if (!spinlock_try_acquire(&entry->lock))
        return false;

    bool alone = (atomic_load_explicit(&desc->state, memory_order_acquire) & PINS) == ONE_PIN;
    if (alone) {
        if (atomic_load_explicit(&desc->dirty, memory_order_relaxed))
            memcpy(&pool->storage[desc->page], &pool->frames[buffer], sizeof(Page));
        atomic_store_explicit(&desc->dirty, false, memory_order_relaxed);
        entry->buffer = NO_BUFFER;
    }
    spinlock_release(&entry->lock);
    return alone;
}

/* One turn of the clock at most. The buffer comes back empty and pinned. */
static bool sweep(const BufferPool *pool, unsigned *buffer)
{
    bool all_pinned = true;
    for (unsigned step = 0; step < pool->buffer_count; step++) {
        *buffer = advance_hand(pool);
        BufferDesc *desc = &pool->buffers[*buffer];
        if (!claim(desc)) {
            all_pinned = all_pinned && atomic_load_explicit(&desc->state, memory_order_relaxed) & PINS;
            continue;
        }
        if (evict(pool, *buffer))
            return true;
        buffer_pool_unpin(pool, *buffer, false);
    }
    /* Their holders may be waiting for this CPU. */
    if (all_pinned)
        sched_yield();
    return false;
}

static uint32_t free_target(const BufferPool *pool)
{
    return pool->buffer_count / 8 + 1;
}

static void call_reclaimer_if_low(const BufferPool *pool)
{
    Strategy *strategy = pool->strategy;
    if (free_count(pool) <= free_target(pool) / 2 && !atomic_load(&strategy->reclaimer_called) &&
        !atomic_exchange(&strategy->reclaimer_called, true))
        sem_post(&strategy->reclaimer_bell);
}

/* A backend that finds the free list empty sweeps for itself, even when there is a reclaimer. */
static unsigned read_in(const BufferPool *pool, unsigned page)
{
    unsigned buffer = 0;
    while (!pop_free(pool, &buffer) && !sweep(pool, &buffer))
        continue;
    if (pool->eviction == EVICTION_RECLAIMER)
        call_reclaimer_if_low(pool);

    memcpy(&pool->frames[buffer], &pool->storage[page], sizeof(Page));
    pool->buffers[buffer].page = page;
    return buffer;
}

static void add_pin_and_use(BufferDesc *desc)
{
    uint32_t state = atomic_load_explicit(&desc->state, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&desc->state, &state,
                                                  state + ONE_PIN + (state < MOST_USES ? ONE_USE : 0),
                                                  memory_order_acquire, memory_order_relaxed))
        continue;
}

unsigned buffer_pool_pin(const BufferPool *pool, unsigned page)
{
    PageEntry *entry = &pool->page_table[page];

    spinlock_acquire(&entry->lock);
    if (entry->buffer == NO_BUFFER)
        entry->buffer = read_in(pool, page) + 1;
    else
        add_pin_and_use(&pool->buffers[entry->buffer - 1]);
    unsigned buffer = entry->buffer - 1;
    spinlock_release(&entry->lock);
    return buffer;
}

void buffer_pool_unpin(const BufferPool *pool, unsigned buffer, bool dirtied)
{
    BufferDesc *desc = &pool->buffers[buffer];
    if (dirtied)
        atomic_store_explicit(&desc->dirty, true, memory_order_relaxed);
    atomic_fetch_sub_explicit(&desc->state, ONE_PIN, memory_order_release);
}

void buffer_pool_expect_users(const BufferPool *pool, unsigned count)
{
    atomic_store(&pool->strategy->users, count);
}

void buffer_pool_reclaim(const BufferPool *pool)
{
    Strategy *strategy = pool->strategy;
    while (atomic_load(&strategy->users) > 0) {
        unsigned buffer;
        if (free_count(pool) >= free_target(pool)) {
            /* A call that comes after this store rings the bell, and every later miss calls again. */
            atomic_store(&strategy->reclaimer_called, false);
            sem_wait(&strategy->reclaimer_bell);
        } else if (sweep(pool, &buffer)) {
            push_free(pool, buffer);
        }
    }
}

void buffer_pool_leave(const BufferPool *pool)
{
    if (atomic_fetch_sub(&pool->strategy->users, 1) == 1)
        sem_post(&pool->strategy->reclaimer_bell);
}
