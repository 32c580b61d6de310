/* Futexes in virtual time. Every lock that can sleep ends here, be it libc's, OpenMP's or the program's own.
 */
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>

#include "inject/model/access.h"
#include "inject/model/calls.h"

typedef struct {
    HmSlot *self;
    const volatile uint32_t *word;
    uint32_t expected;
} Waiter;

/* The kernel, or a process outside the model, changes a futex without waking the model's waiters. */
static bool has_changed(void *context)
{
    const Waiter *waiter = context;
    HmWait *wait = &waiter->self->wait;
    if (wait->kind == HM_WAIT_MUTEX)
        wait->holder = ((const pthread_mutex_t *)wait->object)->__data.__owner;
    else if (wait->kind == HM_WAIT_THREAD)
        wait->holder = waiter->expected;
    return *waiter->word != waiter->expected;
}

static long wait_on(HmSlot *self, const HmCall *call, uint64_t deadline, uint32_t bitset)
{
    Waiter waiter = {self, (const uint32_t *)call->arguments[0], call->arguments[2]};
    if (*waiter.word != waiter.expected)
        return -EAGAIN;
    HmSyncCall sync = hm_local(self)->sync;
    HmWait wait = {.deadline = deadline,
                   .object = (uintptr_t)(sync.object ?: waiter.word),
                   .code = sync.code,
                   .kind = sync.kind,
                   .bitset = bitset};
    uint64_t *key = &hm_runtime.arena->futexes[hm_index(self)];
    *key = hm_memory_key(self, (const void *)waiter.word);
    long result = hm_wait(self, wait, has_changed, &waiter);
    *key = 0;
    /* libc will now try the lock again, and it has no hooks, so that access is traced here. */
    if (result == 0 && sync.object) {
        hm_runtime.ticks -= HM_ORDERED_TICKS;
        hm_trace(sync.object, sizeof(int), HM_UPDATE | hm_role_in_wait(sync.kind), sync.code);
    }
    return result;
}

static HmSlot *longest_waiter(uint64_t key, uint32_t bitset)
{
    HmArena *arena = hm_runtime.arena;
    HmSlot *first = NULL;
    for (uint32_t i = 0, count = arena->slots_used; i < count; i++)
        if (arena->futexes[i] == key && arena->slots[i].wait.bitset & bitset &&
            (!first || arena->slots[i].wait.ticket < first->wait.ticket))
            first = &arena->slots[i];
    return first;
}

static void wake_slot(HmSlot *slot)
{
    hm_runtime.arena->futexes[hm_index(slot)] = 0;
    slot->wait.woken = true;
    hm_nudge(slot);
}

long hm_wake(const HmSlot *self, const void *address, long most, uint32_t bitset)
{
    HmArena *arena = hm_runtime.arena;
    uint64_t key = hm_memory_key(self, address);
    long woken = 0;
    if (most >= arena->live_threads) {
        for (uint32_t i = 0, count = arena->slots_used; i < count; i++)
            if (arena->futexes[i] == key && arena->slots[i].wait.bitset & bitset) {
                wake_slot(&arena->slots[i]);
                woken++;
            }
        return woken;
    }
    for (HmSlot *slot; woken < most && (slot = longest_waiter(key, bitset)); woken++)
        wake_slot(slot);
    return woken;
}

static long wake(const HmSlot *self, const HmCall *call, uint32_t bitset)
{
    int most = (int)call->arguments[2] > 0 ? (int)call->arguments[2] : 1;
    long woken = hm_wake(self, (const void *)call->arguments[0], most, bitset);
    long outside = woken < most ? hm_syscall(call) : 0;
    return outside < 0 ? outside : woken + outside;
}

long hm_call_futex(HmSlot *self, const HmCall *call)
{
    int operation = call->arguments[1];
    const struct timespec *time = (const struct timespec *)call->arguments[3];
    clockid_t clock = operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
        return wait_on(self, call, hm_deadline_after(time), FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAIT_BITSET:
        return wait_on(self, call, hm_deadline_at(clock, time), call->arguments[5]);
    case FUTEX_WAKE:
        return wake(self, call, FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAKE_BITSET:
        return wake(self, call, call->arguments[5]);
    case FUTEX_WAKE_OP:
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
        /* Waking all the waiters of both futexes is correct, since they must cope with spurious wake-ups. */
        hm_wake(self, (const void *)call->arguments[0], INT_MAX, FUTEX_BITSET_MATCH_ANY);
        hm_wake(self, (const void *)call->arguments[4], INT_MAX, FUTEX_BITSET_MATCH_ANY);
        return hm_syscall(call);
    default:
        return hm_really(self, call);
    }
}
