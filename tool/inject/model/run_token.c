#include "inject/model/run_token.h"

#include "inject/model/scheduler.h"
#include "inject/model/watchdog.h"

static void give_run_token(HmSlot *next)
{
    HmArena *arena = hm_runtime.arena;
    arena->beat++;
    arena->carrier = hm_index(next);
    next->bell = 1;
    hm_futex_wake(&next->bell);
}

void hm_pass_run_token(void)
{
    HmSlot *next = hm_choose_successor();
    if (next)
        give_run_token(next);
    else
        hm_runtime.arena->carrier = HM_NOBODY;
}

/* The kernel finishes an exit in its own time, and what runs next must not race with it. */
static void await_exits(void)
{
    HmArena *arena = hm_runtime.arena;
    if (arena->dying)
        hm_await_death(arena->dying);
    arena->dying = 0;
    for (uint32_t tid; hm_runtime.exiting && (tid = *hm_runtime.exiting);)
        hm_futex_wait(hm_runtime.exiting, tid, HM_MILLISECOND);
    hm_runtime.exiting = NULL;
}

static void take_run_token_if_free(const HmSlot *home)
{
    if (atomic_compare_exchange_strong(&hm_runtime.arena->carrier, &(int32_t){HM_NOBODY}, hm_index(home)))
        hm_pass_run_token();
}

void hm_await_run_token(HmSlot *self)
{
    for (uint64_t pause = hm_watch_pause(self); !atomic_exchange(&self->bell, 0);) {
        if (!hm_futex_wait(&self->bell, 0, pause))
            continue;
        take_run_token_if_free(self);
        pause = hm_watch(self);
    }
    await_exits();
}

void hm_arrive(HmSlot *self)
{
    self->stack_pointer = NULL;
    self->state = HM_SLOT_ARRIVING;
    hm_call_attention();
    take_run_token_if_free(self);
    hm_await_run_token(self);
}

static void park(void *next)
{
    HmSlot *home = &hm_runtime.arena->slots[hm_runtime.arena->carrier];
    hm_set_thread_pointer(home->thread_pointer);
    give_run_token(next);
    hm_await_run_token(home);
    void *abandoned;
    hm_switch_stack(&abandoned, home->stack_pointer);
}

void hm_change_carrier(HmSlot *self, HmSlot *next)
{
    char *top = hm_runtime.parking_stacks + (hm_runtime.arena->carrier + 1) * (size_t)HM_PARKING_STACK_SIZE;
    hm_call_on_stack(&self->stack_pointer, top, park, next);
}

void hm_go_home(HmSlot *self)
{
    if (hm_runtime.arena->carrier != hm_index(self))
        hm_change_carrier(self, self);
}
