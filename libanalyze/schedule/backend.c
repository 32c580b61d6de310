#include "schedule/backend.h"

static HmAction ask(const HmBackend *operations, void *backend, HmScheduler *scheduler, HmOutcome outcome)
{
    HmSituation situation = {.outcome = outcome};
    operations->describe(backend, &situation);
    return hm_scheduler_next(scheduler, &situation);
}

static HmOutcome carry_out(const HmBackend *operations, void *backend, HmScheduler *scheduler,
                           HmAction action)
{
    switch (action.kind) {
    case HM_ACTION_OPEN_WINDOW:
        return operations->open_window(backend, action.window);
    case HM_ACTION_DETACH:
        return operations->detach(backend);
    case HM_ACTION_DRAIN:
        operations->drain(backend);
        break;
    case HM_ACTION_GAUGE:
        operations->gauge(backend, hm_scheduler_workload(scheduler));
        break;
    case HM_ACTION_SET_CLOCK:
        operations->set_clock(backend, action.clock);
        break;
    case HM_ACTION_CLOSE_WINDOW:
        operations->close_window(backend);
        break;
    case HM_ACTION_ATTACH:
        operations->attach(backend);
        break;
    case HM_ACTION_WAIT:
        break;
    }
    return HM_OUTCOME_DONE;
}

uint64_t hm_backend_step(const HmBackend *operations, void *backend, HmScheduler *scheduler)
{
    HmAction action = ask(operations, backend, scheduler, HM_OUTCOME_DONE);
    while (action.kind != HM_ACTION_WAIT)
        action = ask(operations, backend, scheduler, carry_out(operations, backend, scheduler, action));
    return action.until;
}

void hm_backend_stand_down(const HmBackend *operations, void *backend, HmScheduler *scheduler)
{
    if (hm_scheduler_cut_window_short(scheduler))
        carry_out(operations, backend, scheduler, ask(operations, backend, scheduler, HM_OUTCOME_DONE));
}
