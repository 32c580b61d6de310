#include "inject/model/scheduler.h"

#include <errno.h>

#include "inject/model/emit.h"
#include "inject/model/run_token.h"
#include "inject/model/signals.h"

/* Events outside the model wake no waiter, so a periodic sweep has each check its condition again. */
#define SWEEP_PAUSE (2 * HM_MILLISECOND)
#define SWEEP_PAUSE_PER_THREAD (50 * HM_MICROSECOND)
#define SHORTEST_NAP (100 * HM_MICROSECOND)
#define LONGEST_NAP (20 * HM_MILLISECOND)

HM_INLINE void enqueue(HmArena *arena, HmSlot *slot)
{
    slot->queued = true;
    arena->queue[arena->queue_tail++ % HM_QUEUE_SIZE] = slot - arena->slots;
}

HM_INLINE HmSlot *dequeue(HmArena *arena)
{
    if (arena->queue_head == arena->queue_tail)
        return NULL;
    HmSlot *slot = &arena->slots[arena->queue[arena->queue_head++ % HM_QUEUE_SIZE]];
    slot->queued = false;
    return slot;
}

void hm_make_runnable(HmSlot *slot)
{
    atomic_store_explicit(&slot->state, HM_SLOT_RUNNABLE, memory_order_relaxed);
    if (!slot->queued && !hm_process(slot)->frozen)
        enqueue(hm_runtime.arena, slot);
}

void hm_nudge(HmSlot *slot)
{
    if (slot->state == HM_SLOT_WAITING)
        hm_make_runnable(slot);
}

void hm_prune_queue(void)
{
    HmArena *arena = hm_runtime.arena;
    for (uint32_t left = arena->queue_tail - arena->queue_head; left > 0; left--) {
        HmSlot *slot = dequeue(arena);
        if (slot->state == HM_SLOT_RUNNABLE)
            hm_make_runnable(slot);
    }
}

void hm_rebuild_queue(void)
{
    HmArena *arena = hm_runtime.arena;
    arena->queue_head = arena->queue_tail;
    HM_EACH_SLOT(slot)
    {
        slot->queued = false;
        if (slot->state == HM_SLOT_RUNNABLE)
            hm_make_runnable(slot);
    }
}

void hm_note_world_changed(void)
{
    hm_runtime.arena->world_changed = true;
    hm_runtime.arena->next_chore = 0;
}

void hm_note_deadline(uint64_t deadline)
{
    HmArena *arena = hm_runtime.arena;
    arena->next_deadline = hm_least(arena->next_deadline, deadline);
    arena->next_chore = hm_least(arena->next_chore, deadline);
}

void hm_call_attention(void)
{
    hm_runtime.arena->attention = 1;
    hm_futex_wake(&hm_runtime.arena->attention);
}

void hm_bury(HmProcessSlot *process)
{
    HmArena *arena = hm_runtime.arena;
    /* Out of the queue first: a new program may claim a slot the moment that it is free. */
    process->frozen = true;
    hm_prune_queue();
    HM_EACH_SLOT(slot)
    {
        if (!hm_is_live(slot) || hm_process(slot) != process)
            continue;
        hm_tell(slot, (HmMessage){.kind = HM_MESSAGE_EXIT}, NULL);
        arena->futexes[hm_index(slot)] = 0;
        arena->live_threads--;
        slot->state = HM_SLOT_FREE;
    }
    hm_signals_expect(process->parent, 0, SIGCHLD);
    process->pid = 0;
    hm_note_world_changed();
}

static void ring_alarm(HmProcessSlot *process)
{
    if (process->alarm <= hm_runtime.arena->clock) {
        process->alarm =
            process->alarm_interval ? hm_runtime.arena->clock + process->alarm_interval : HM_NEVER;
        HM_SYSCALL(kill, process->pid, SIGALRM);
        hm_signals_expect(process->pid, 0, SIGALRM);
        hm_note_world_changed();
    }
    hm_note_deadline(process->alarm);
}

static void expire_deadlines(HmArena *arena)
{
    arena->next_deadline = HM_NEVER;
    HM_EACH_SLOT(slot)
    {
        if (!hm_is_live(slot))
            continue;
        ring_alarm(hm_process(slot));
        if (slot->wait.ticket && slot->wait.deadline <= arena->clock)
            hm_nudge(slot);
        else if (slot->wait.ticket)
            hm_note_deadline(slot->wait.deadline);
    }
}

static void sweep(HmArena *arena)
{
    arena->sweeps++;
    arena->next_sweep = arena->clock + SWEEP_PAUSE + arena->live_threads * SWEEP_PAUSE_PER_THREAD;
    hm_signals_notice(&arena->slots[arena->carrier]);
    HM_EACH_SLOT(slot)
    {
        HmProcessSlot *process = hm_process(slot);
        /* A thread that execs takes over its process's id. */
        if (slot->state == HM_SLOT_OUTSIDE &&
            hm_thread_is_dead(process->pid, process->frozen ? process->pid : slot->tid))
            hm_bury(process);
        else if (slot->wait.kind != HM_WAIT_SLEEP)
            hm_nudge(slot);
    }
}

static void do_chores(HmArena *arena)
{
    if (arena->clock >= arena->next_deadline)
        expire_deadlines(arena);
    if (arena->clock >= arena->next_sweep)
        sweep(arena);
    bool called = arena->attention && atomic_exchange(&arena->attention, 0);
    if (called || arena->world_changed) {
        HM_EACH_SLOT(slot)
        {
            bool on_world = slot->wait.kind == HM_WAIT_CHILD || slot->wait.kind == HM_WAIT_WORLD;
            if (slot->state == HM_SLOT_ARRIVING)
                hm_make_runnable(slot);
            else if (slot->signalled || (on_world && arena->world_changed))
                hm_nudge(slot);
        }
    }
    arena->world_changed = false;
    arena->next_chore = hm_least(arena->next_deadline, arena->next_sweep);
}

/* Really sleeps, since the program may be waiting for something real. The clock jumps once it has slept
 * enough. */
static void idle(HmArena *arena)
{
    uint64_t gap = arena->next_deadline - hm_least(arena->clock, arena->next_deadline);
    uint64_t nap = hm_least(SHORTEST_NAP + arena->idled / 2, LONGEST_NAP);
    nap = hm_least(nap, gap - hm_least(arena->idled, gap));
    if (arena->head != arena->last_published && nap == LONGEST_NAP)
        hm_publish();
    arena->napping = true;
    hm_futex_wait(&arena->attention, 0, nap);
    arena->napping = false;
    arena->beat++;
    arena->idled += nap;
    if (arena->idled < gap) {
        sweep(arena);
    } else {
        arena->clock += gap;
        arena->idled = 0;
    }
}

HmSlot *hm_choose_successor(void)
{
    HmArena *arena = hm_runtime.arena;
    do_chores(arena);
    /* If no thread is runnable, a waiting one is woken, since only the token's holder advances the clock. */
    HM_EACH_SLOT(slot)
    if (arena->queue_head == arena->queue_tail)
        hm_nudge(slot);
    return dequeue(arena);
}

HM_INLINE void begin_turn(HmArena *arena, const HmSlot *self)
{
    arena->dice = arena->dice * 6364136223846793005ULL + 1442695040888963407ULL;
    hm_runtime.ticks = HM_SHORTEST_TURN + (arena->dice >> 32) % HM_TURN_LENGTHS;
    hm_runtime.retry_ticks = 0;
    if (HM_RARELY(arena->head - arena->last_published >= HM_BATCH_WORDS))
        hm_publish();
    hm_emit(hm_command_word(HM_TRACE_THREAD, self->tid));
}

void hm_begin_turn(const HmSlot *self)
{
    begin_turn(hm_runtime.arena, self);
}

HM_INLINE void yield(HmArena *arena, HmSlot *self)
{
    arena->clock += HM_TURN_NANOSECONDS;
    if (HM_RARELY(arena->clock >= arena->next_chore || arena->attention)) {
        do_chores(arena);
        if (arena->wants_looks && arena->clock >= arena->next_look) {
            arena->next_look = arena->clock + hm_least(arena->clock, 250 * HM_MILLISECOND);
            hm_ask(self, HM_MESSAGE_LOOK);
        }
    }
    enqueue(arena, self);
    HmSlot *next = dequeue(arena);
    if (HM_RARELY(next->process != self->process))
        arena->clock += HM_KERNEL_NANOSECONDS;
    hm_switch(self, next);
    begin_turn(arena, self);
}

void hm_yield(HmSlot *self)
{
    yield(hm_runtime.arena, self);
}

void hm_end_turn(void)
{
    HmSlot *self = hm_self;
    hm_settle_store();
    self->in_runtime = true;
    yield(hm_runtime.arena, self);
    if (HM_RARELY(self->signalled)) {
        hm_signals_handle(self, NULL);
        self = hm_self;
        hm_settle_store();
        hm_begin_turn(self);
    }
    self->in_runtime = false;
}

static void pause_until_nudged(HmArena *arena, HmSlot *self)
{
    atomic_store_explicit(&self->state, HM_SLOT_WAITING, memory_order_relaxed);
    hm_note_deadline(self->wait.deadline);
    HmSlot *next;
    for (do_chores(arena); !(next = dequeue(arena)); do_chores(arena))
        idle(arena);
    hm_switch(self, next);
}

enum {
    STILL_WAITING = 1
};

static long wait_outcome(HmSlot *self, HmWaitTest *is_over, void *context)
{
    if (self->looks_at_home && self->wait.kind == HM_WAIT_WORLD)
        hm_go_home(self);
    if (self->wait.woken || (is_over && is_over(context)))
        return 0;
    if (hm_signals_fetch(self))
        return -EINTR;
    return hm_runtime.arena->clock >= self->wait.deadline ? -ETIMEDOUT : STILL_WAITING;
}

/*
 * A thread may check its condition any number of times, depending on real time. A check changes neither the
 * clock, the random numbers nor the trace, so the order of accesses stays the same in every run.
 */
long hm_wait(HmSlot *self, HmWait wait, HmWaitTest *is_over, void *context)
{
    HmArena *arena = hm_runtime.arena;
    self->wait = wait;
    self->wait.ticket = ++arena->tickets;
    long outcome;
    bool paused = false;
    for (; (outcome = wait_outcome(self, is_over, context)) == STILL_WAITING; paused = true)
        pause_until_nudged(arena, self);
    self->wait.ticket = 0;
    arena->clock += arena->idled;
    arena->idled = 0;
    if (paused)
        begin_turn(arena, self);
    return outcome;
}
