#include "inject/model/watchdog.h"

#include "inject/model/emit.h"
#include "inject/model/run_token.h"
#include "inject/model/scheduler.h"
#include "inject/model/signals.h"

#define WATCH_PAUSE (2 * HM_MILLISECOND) /* among all parked threads together */
#define CLOSE_WATCH_PAUSE (300 * HM_MICROSECOND)
#define LEAST_WORK_BETWEEN_POKES (100 * HM_MICROSECOND)
#define LONGEST_UNSEEN_WORK (2 * HM_SECOND)
#define SHORTEST_BENCHING (50 * HM_MICROSECOND)

enum {
    DIGESTS = 16,
    REPEATS_OF_A_SPIN = 3,
    MOST_BENCHING_DOUBLINGS = 10,
};

uint64_t hm_watch_pause(const HmSlot *home)
{
    uint64_t mean = WATCH_PAUSE * hm_runtime.arena->live_threads;
    return mean / 2 + mean * (hm_index(home) * 37 % 64) / 64;
}

static bool change_call(HmSlot *slot, uint32_t from, HmCallState to)
{
    return atomic_compare_exchange_strong(&slot->call, &from, to);
}

void hm_enter_kernel(HmSlot *self)
{
    while (!change_call(self, HM_CALL_NONE, HM_CALL_IN_KERNEL))
        HM_SYSCALL(sched_yield);
}

void hm_leave_kernel(HmSlot *self)
{
    while (!change_call(self, HM_CALL_IN_KERNEL, HM_CALL_NONE)) {
        if (change_call(self, HM_CALL_ABANDONED, HM_CALL_NONE)) {
            hm_arrive(self);
            if (hm_runtime.arena->queue_head != hm_runtime.arena->queue_tail)
                hm_remark(self, HM_REMARK_BLOCKED);
            hm_begin_turn(self);
            return;
        }
        HM_SYSCALL(sched_yield);
    }
    hm_runtime.arena->beat++;
}

static bool take_run_token(const HmSlot *from, const HmSlot *home)
{
    return atomic_compare_exchange_strong(&hm_runtime.arena->carrier, &(int32_t){hm_index(from)},
                                          hm_index(home));
}

static void inspect_call(HmSlot *carrier, const HmSlot *home)
{
    /*
     * The token is taken unless the carrier is running or in a short, uninterruptible sleep. It is also taken
     * if /proc cannot tell, since a needless switch is better than a hang.
     */
    char state = hm_thread_state(hm_process(carrier)->pid, carrier->tid);
    if (state == 'R' || state == 'D' || !take_run_token(carrier, home)) {
        carrier->call = HM_CALL_IN_KERNEL;
        return;
    }
    carrier->state = HM_SLOT_OUTSIDE;
    carrier->call = HM_CALL_ABANDONED;
    hm_note_world_changed();
    hm_pass_run_token();
}

static void inspect(HmSlot *carrier, const HmSlot *home)
{
    HmArena *arena = hm_runtime.arena;
    HmProcessSlot *process = hm_process(carrier);
    uint32_t beat = arena->watched_beat;
    if (!hm_is_live(carrier) || !carrier->tid)
        return;
    if (hm_thread_is_dead(process->pid, carrier->tid)) {
        if (arena->beat != beat || !take_run_token(carrier, home))
            return;
        arena->napping = false;
        arena->dying = process->pid;
        hm_rebuild_queue();
        hm_bury(process);
        hm_pass_run_token();
    } else if (change_call(carrier, HM_CALL_IN_KERNEL, HM_CALL_INSPECTED)) {
        inspect_call(carrier, home);
    } else if (change_call(carrier, HM_CALL_NONE, HM_CALL_INSPECTED)) {
        if (arena->beat == beat)
            hm_signals_poke(carrier);
        carrier->call = HM_CALL_NONE;
    }
}

uint64_t hm_watch(HmSlot *home)
{
    HmArena *arena = hm_runtime.arena;
    hm_signals_notice(home);
    uint64_t now = hm_real_time(CLOCK_MONOTONIC), due = arena->next_watch;
    if (now < due || !atomic_compare_exchange_strong(&arena->next_watch, &due, now + CLOSE_WATCH_PAUSE))
        return hm_watch_pause(home);

    uint32_t beat = arena->beat;
    int32_t carrier = arena->carrier;
    if (beat != arena->watched_beat || carrier == HM_NOBODY || arena->napping) {
        arena->watched_beat = beat;
        arena->stalled_since = now;
        if (carrier == HM_NOBODY || !arena->napping ||
            !hm_thread_is_dead(hm_process(&arena->slots[carrier])->pid, arena->slots[carrier].tid))
            return hm_watch_pause(home);
    }
    inspect(&arena->slots[carrier], home);
    return hm_least(CLOSE_WATCH_PAUSE + (now - arena->stalled_since) / 8, 10 * WATCH_PAUSE);
}

/* What the pokes of one stall have found. */
typedef struct {
    uint32_t beat, head, count;
    uint64_t began, last; /* by the carrier's CPU clock, which does not count time lost to other programs */
    uint64_t digests[DIGESTS];
} Stall;

static bool is_stuck(const HmArena *arena, const ucontext_t *context)
{
    static Stall stall;
    uint64_t now = hm_real_time(CLOCK_THREAD_CPUTIME_ID);
    if (stall.beat != arena->beat || stall.head != arena->head)
        stall = (Stall){.beat = arena->beat, .head = arena->head, .began = now};
    else if (now - stall.last < LEAST_WORK_BETWEEN_POKES)
        return false;
    stall.last = now;
    uint64_t digest = stall.digests[stall.count++ % DIGESTS] = hm_progress_digest(context);
    unsigned repeats = 0;
    for (unsigned i = 0; i < hm_least(stall.count, DIGESTS); i++)
        repeats += stall.digests[i] == digest;
    return repeats >= REPEATS_OF_A_SPIN || now - stall.began >= LONGEST_UNSEEN_WORK;
}

void hm_answer_poke(HmSlot *self, const ucontext_t *context)
{
    HmArena *arena = hm_runtime.arena;
    uintptr_t at = (uintptr_t)hm_interrupted_at(context);
    if (self->in_runtime || (at >= (uintptr_t)__ehdr_start && at < (uintptr_t)__etext) ||
        !is_stuck(arena, context))
        return;
    self->in_runtime = true;
    /* Unblocks the watchdog's signal, which the threads that this kernel thread runs next may need. */
    hm_signals_close();
    hm_settle_store();
    hm_remark(self, HM_REMARK_PREEMPTED);
    /*
     * Detecting a spin takes a millisecond, so a thread that keeps spinning is paused for longer each time.
     */
    uint64_t pause = SHORTEST_BENCHING << hm_least(hm_local(self)->preemptions++, MOST_BENCHING_DOUBLINGS);
    hm_wait(self, (HmWait){.kind = HM_WAIT_SLEEP, .deadline = arena->clock + pause}, NULL, NULL);
    hm_signals_handle(self, NULL);
    hm_self->in_runtime = false;
}
