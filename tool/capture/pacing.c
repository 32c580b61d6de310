#include "capture/pacing.h"

#include "capture/perf.h"

/* What these cost in a KVM guest, in nanoseconds. They cost less on bare metal. */
#define TRAP_COST 14000.0
#define CLOCK_SWITCH_COST 10000.0
#define WATCH_SWITCH_COST 3000.0

/* Parts of the program's CPU time. */
#define WINDOW_BUDGET 0.015
#define SWITCH_BUDGET 0.025
#define FAST_CLOCK_COST 0.05
#define LEAST_DUTY 0.15
/* Lets a short program have its windows. Savings stop at a few times that, so that windows stay spread out.
 */
#define FIRST_ALLOWANCE (15.0 * HM_MILLISECOND)
#define MOST_ALLOWANCE (60.0 * HM_MILLISECOND)
#define SHORTEST_BURST (40 * HM_MILLISECOND)
#define STEADY_GAUGE_PAUSE (150 * HM_MILLISECOND)

/* The kernel's own accesses can stall a thread for a whole window, so windows are open a fifth of the time at
 * most. */
enum {
    PAUSE_PER_WINDOW = 4,
    /* Turning a clock interrupts a CPU for each thread's copy of it, so many threads need longer bursts. */
    BURST_PER_TURN = 50,
};

HmPacing hm_pacing_start(void)
{
    return (HmPacing){.allowance = FIRST_ALLOWANCE,
                      .duty = 1,
                      .clock = HM_CLOCK_STEADY,
                      .burst = SHORTEST_BURST,
                      .next_turn = SHORTEST_BURST};
}

static void credit(HmPacing *pacing, double nanoseconds)
{
    pacing->allowance = MIN(pacing->allowance + nanoseconds * WINDOW_BUDGET, MOST_ALLOWANCE);
}

void hm_pacing_credit_sample(HmPacing *pacing, uint64_t weight)
{
    credit(pacing, weight);
}

bool hm_pacing_allows_window(HmPacing *pacing, uint64_t now)
{
    /* Samples see only user time, so a program that is mostly in the kernel or idle earns by the wall clock.
     */
    credit(pacing, (now - pacing->last_credit) / 2.0);
    pacing->last_credit = now;
    return pacing->allowance > 0 && now >= pacing->next_window;
}

void hm_pacing_charge_window(HmPacing *pacing, uint64_t now, uint64_t length, uint64_t work, uint32_t threads)
{
    double busy_threads = MIN(threads, g_get_num_processors());
    pacing->allowance -= work + MIN(pacing->switch_rate * WATCH_SWITCH_COST, 1) * length * busy_threads;
    pacing->next_window = now + PAUSE_PER_WINDOW * length;
}

void hm_pacing_charge_trap(HmPacing *pacing)
{
    pacing->allowance -= TRAP_COST;
}

double hm_pacing_duty(double switch_rate)
{
    double cost = switch_rate * CLOCK_SWITCH_COST;
    return cost <= SWITCH_BUDGET ? 1 : MAX(SWITCH_BUDGET / (cost + FAST_CLOCK_COST), LEAST_DUTY);
}

/* Reads the threads chosen last time, and chooses those that are running now. */
static void gauge_switch_rate(HmPacing *pacing, const HmRunners *runners)
{
    uint64_t running = 0, switches = 0;
    for (uint32_t i = 0; i < HM_PACED_THREADS; i++) {
        typeof(pacing->gauges[0]) *gauge = &pacing->gauges[i];
        HmSchedule now;
        if (gauge->tid && hm_proc_schedule(gauge->pid, gauge->tid, &now) &&
            now.running >= gauge->schedule.running) {
            running += now.running - gauge->schedule.running;
            switches += now.switches - gauge->schedule.switches;
        }
        gauge->pid = runners->items[i].pid;
        gauge->tid = runners->items[i].tid;
        if (i >= runners->count || !hm_proc_schedule(gauge->pid, gauge->tid, &gauge->schedule))
            gauge->tid = 0;
    }
    if (running >= 2 * HM_MILLISECOND)
        pacing->switch_rate = (double)switches / running;
}

void hm_pacing_turn(HmPacing *pacing, HmSampler *sampler, const HmRunners *runners, uint64_t now)
{
    if (now < pacing->next_turn)
        return;
    if (pacing->clock == HM_CLOCK_NONE) {
        pacing->clock = HM_CLOCK_FAST;
    } else {
        gauge_switch_rate(pacing, runners);
        pacing->duty = hm_pacing_duty(pacing->switch_rate);
        pacing->clock = pacing->duty == 1 ? HM_CLOCK_STEADY : HM_CLOCK_NONE;
    }
    uint64_t before = hm_own_cpu_time();
    HmClock clock = pacing->clock == HM_CLOCK_FAST && !hm_sampler_has_event(sampler, HM_CLOCK_FAST)
                        ? HM_CLOCK_STEADY
                        : pacing->clock;
    hm_sampler_run(sampler, clock == HM_CLOCK_NONE ? 0 : 1U << clock);

    if (pacing->clock == HM_CLOCK_STEADY) {
        pacing->next_turn = now + STEADY_GAUGE_PAUSE;
    } else if (pacing->clock == HM_CLOCK_FAST) {
        pacing->next_turn = now + pacing->burst;
    } else {
        pacing->burst = MAX(SHORTEST_BURST, BURST_PER_TURN * (hm_own_cpu_time() - before));
        /* The pauses vary, so that bursts do not keep in step with a program that works in cycles. */
        pacing->next_turn = now + pacing->burst * (1 / pacing->duty - 1) * g_random_double_range(0.5, 1.5);
    }
}
