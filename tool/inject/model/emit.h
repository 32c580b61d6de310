/* Writing to the ring that the recorder reads. Only the thread whose turn it is may. */
#pragma once

#include "inject/model/runtime.h"

enum {
    HM_BATCH_WORDS = HM_RING_WORDS / 4
};

HM_INLINE void hm_emit(uint64_t word)
{
    HmArena *arena = hm_runtime.arena;
    uint32_t head = arena->head;
    arena->ring[head % HM_RING_WORDS] = word;
    /* After a crash the recorder reads up to the head. */
    atomic_signal_fence(memory_order_release);
    arena->head = head + 1;
}

/* Hands over what has been written, and makes room for another batch. */
void hm_publish(void);

/* Sends the recorder a message about a thread, and fills in its pid and tid. `text` may be NULL. */
void hm_tell(const HmSlot *about, HmMessage message, const char *text);

/* Sends a message without text, and waits until the recorder has dealt with it. */
void hm_ask(const HmSlot *about, HmMessageKind kind);

void hm_remark(const HmSlot *about, HmRemark remark);

/* Empties the cache of sites. New code may have been mapped at the address of an instruction in it. */
void hm_forget_sites(void);

HM_INLINE unsigned __int128 hm_peek(const volatile void *address, uint32_t size)
{
    typedef uint16_t __attribute__((aligned(1), may_alias)) Two;
    typedef uint32_t __attribute__((aligned(1), may_alias)) Four;
    typedef uint64_t __attribute__((aligned(1), may_alias)) Eight;
    typedef unsigned __int128 __attribute__((aligned(1), may_alias)) Sixteen;
    return size == 8   ? *(const volatile Eight *)address
           : size == 4 ? *(const volatile Four *)address
           : size == 1 ? *(const volatile uint8_t *)address
           : size == 2 ? *(const volatile Two *)address
                       : *(const volatile Sixteen *)address;
}

HM_INLINE void hm_mark_silent(uint32_t word)
{
    hm_runtime.arena->ring[word % HM_RING_WORDS] |= HM_TRACE_SILENT;
}

/*
 * Marks the last store as silent if it changed nothing. Its hook ran before the store and so could not tell.
 * Call this before anything else can change or unmap the stored bytes.
 */
HM_INLINE void hm_settle_store(void)
{
    if (!hm_runtime.stored_at)
        return;
    if (hm_peek(hm_runtime.stored_at, hm_runtime.stored_size) == hm_runtime.overwritten)
        hm_mark_silent(hm_runtime.stored_word);
    hm_runtime.stored_at = NULL;
}
