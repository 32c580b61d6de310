/* One access of the program's: waits for its turn, and goes into the trace. This is the hot path. */
#pragma once

#include "events/event.h"
#include "inject/model/emit.h"
#include "inject/model/scheduler.h"

/*
 * What an access costs, in ticks of virtual time. A hit and a miss cost the same, so the order does not
 * depend on the layout, and a what-if replays the very order that the rebuilt program would have.
 */
enum {
    HM_LOAD_TICKS = 1,
    HM_STORE_TICKS = 8,
    HM_ORDERED_TICKS = HM_SHORTEST_TURN - 1, /* atomic and volatile writes: one in a turn */
};

enum {
    HM_UPDATE = HM_READ | HM_WRITE | HM_ATOMIC
};

/* Charges the turn `ticks`. It waits for the next turn first, unless `spare` more would still be left. */
HM_INLINE void hm_spend(int ticks, int spare)
{
    if (HM_RARELY(hm_runtime.ticks < ticks + spare))
        hm_end_turn();
    hm_runtime.ticks -= ticks;
}

void hm_define_site(HmSiteOperand site, uint64_t key, uintptr_t code);

/*
 * Adds an access to the trace, and returns the position of its word in the ring. The word names the
 * instruction by its entry in a cache of sites. A site that was pushed out of the cache is defined again.
 */
HM_INLINE uint32_t hm_trace(const volatile void *address, uint8_t size, uint8_t flags, uintptr_t code)
{
    HmArena *arena = hm_runtime.arena;
    uint64_t key = code ^ hm_runtime.image ^ (uint64_t)(size << HM_SITE_FLAG_BITS | flags) << 48;
    uint16_t site = (uint16_t)((code >> 2) + (code >> 18) * 40503 + flags * 8191) ?: 1;
    HmSiteEntry *entry = &arena->sites[site];
    if (HM_RARELY(entry->key != key))
        hm_define_site((HmSiteOperand){site, flags, size}, key, code);
    uint64_t step = (uintptr_t)address - entry->last_address;
    entry->last_address = (uintptr_t)address;
    hm_emit(step << HM_TRACE_STEP_SHIFT | site);
    return arena->head - 1;
}

HM_INLINE void hm_load(const volatile void *address, uint8_t size, uint8_t flags, uintptr_t code)
{
    if (!hm_self)
        return;
    hm_spend(HM_LOAD_TICKS, 0);
    hm_trace(address, size, flags, code);
}

/* For a write that the runtime makes itself, and may mark as silent. */
HM_INLINE uint32_t hm_ordered_write(const volatile void *address, uint8_t size, uint8_t flags, uintptr_t code)
{
    hm_settle_store();
    hm_runtime.ticks += hm_runtime.retry_ticks;
    hm_runtime.retry_ticks = 0;
    hm_spend(HM_ORDERED_TICKS, 0);
    return hm_trace(address, size, flags, code);
}

/*
 * An update takes most of a turn, so turns would nearly always end just before one, and the accesses that
 * follow it would find the line still there. On a real machine a waiting core may take the line at once. So
 * half of the turns end just after their update.
 */
HM_INLINE void hm_after_update(void)
{
    if (hm_runtime.arena->dice >> 63)
        hm_runtime.ticks = 0;
}

/* A compare-and-swap that fails keeps the line long enough to try again, if it does so at once. */
HM_INLINE void hm_after_failed_swap(void)
{
    hm_runtime.retry_ticks = HM_ORDERED_TICKS - HM_LOAD_TICKS;
}

/* What libc does to a lock, as the model sees it. `role` is 0, HM_UNLOCKS or HM_ON_CONDITION. */
HM_INLINE void hm_touch_lock(const volatile void *lock, uint8_t role, uintptr_t code)
{
    hm_ordered_write(lock, sizeof(int), HM_UPDATE | role, code);
    hm_after_update();
}

HM_INLINE uint8_t hm_role_in_wait(HmWaitKind kind)
{
    return kind == HM_WAIT_CONDITION ? HM_ON_CONDITION : 0;
}

/* Traces a copy, whose target or source may be NULL. Returns the position of its last word in the ring. */
uint32_t hm_copy(const void *target, const void *source, size_t size, uintptr_t code);
