#include "inject/model/emit.h"

#include <string.h>

#define CHECK_PAUSE (100 * HM_MILLISECOND)

enum {
    /*
     * The program goes on without a recorder that has read nothing for so many checks. The limit for one that
     * is asleep is there because a frozen process looks asleep, and not stopped.
     */
    CHECKS_WHILE_STOPPED = 20,
    CHECKS_WHILE_ASLEEP = 300,
};

static void await_recorder(uint32_t most_unread)
{
    HmArena *arena = hm_runtime.arena;
    unsigned stopped = 0, asleep = 0;
    uint64_t next_check = 0;
    for (uint32_t consumed; !arena->unheard && arena->head - (consumed = arena->consumed) > most_unread;) {
        hm_futex_wait(&arena->consumed, consumed, CHECK_PAUSE);
        /* Checks go by the clock, since the watchdog's signals may keep the wait from ever timing out. */
        uint64_t now = hm_real_time(CLOCK_MONOTONIC);
        next_check = next_check ?: now + CHECK_PAUSE;
        if (now < next_check)
            continue;
        next_check = now + CHECK_PAUSE;
        char state = hm_thread_state(arena->recorder, arena->recorder);
        stopped = state == 'T' || state == 't' ? stopped + 1 : 0;
        asleep = state == 'S' || state == 'D' ? asleep + 1 : 0;
        if (stopped == CHECKS_WHILE_STOPPED || asleep == CHECKS_WHILE_ASLEEP ||
            hm_thread_is_dead(arena->recorder, arena->recorder))
            arena->unheard = arena->gave_up = true;
    }
}

void hm_publish(void)
{
    HmArena *arena = hm_runtime.arena;
    arena->last_published = arena->head;
    if (arena->unheard)
        return;
    arena->published = arena->head;
    hm_futex_wake(&arena->published);
    await_recorder(HM_RING_WORDS - HM_BATCH_WORDS - HM_BATCH_WORDS / 4);
}

static uint32_t put_bytes(uint32_t at, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + done, hm_least(sizeof word, size - done));
        hm_runtime.arena->ring[at++ % HM_RING_WORDS] = word;
    }
    return at;
}

void hm_tell(const HmSlot *about, HmMessage message, const char *text)
{
    HmArena *arena = hm_runtime.arena;
    message.pid = hm_process(about)->pid;
    message.tid = about->tid;
    text = text ?: "";
    /* The head moves last, so that the recorder never meets half a message from a process that died. */
    uint32_t end = put_bytes(put_bytes(arena->head + 1, &message, sizeof message), text, strlen(text) + 1);
    arena->ring[arena->head % HM_RING_WORDS] = hm_command_word(HM_TRACE_MESSAGE, end - arena->head - 1);
    atomic_signal_fence(memory_order_release);
    arena->head = end;
    if (arena->head - arena->last_published >= HM_BATCH_WORDS)
        hm_publish();
}

void hm_ask(const HmSlot *about, HmMessageKind kind)
{
    hm_tell(about, (HmMessage){.kind = kind}, NULL);
    hm_publish();
    await_recorder(0);
}

void hm_remark(const HmSlot *about, HmRemark remark)
{
    if (!(hm_runtime.arena->remarks & 1 << remark))
        hm_tell(about, (HmMessage){.kind = HM_MESSAGE_REMARK, .flags = remark}, NULL);
    hm_runtime.arena->remarks |= 1 << remark;
}

void hm_forget_sites(void)
{
    memset(hm_runtime.arena->sites, 0, sizeof hm_runtime.arena->sites);
}
