/*
 * Every number that steers the scheduler. `./dev bench sweep` halves and doubles each in the simulator.
 * Times are in nanoseconds, and parts are of 1.
 */
#pragma once

#include "base/time_units.h"

#define HM_USUAL_BUDGET 0.02
#define HM_USUAL_RATE                                                                                        \
    701 /* samples a second; prime, so that it keeps in step with no timer of the program's */

// clang-format off
#define HM_TUNING(X)                                                                                          \
    /* The budget. A program that switches often pays most of the usual one just for being followed. */       \
    X(most_budget_rise, 2.5)                                                                                  \
    /* A head start lets a short program have its verdict, and the rest of the horizon pays it back. */       \
    X(head_start, 3 * HM_SECOND)                                                                              \
    X(head_start_pace, 2.5)                                                                                   \
    X(most_head_start_overrun, 2) /* it ends early once it has cost so many times its due */                  \
    X(horizon, 30 * HM_SECOND)                                                                                \
    X(least_horizon, 10 * HM_SECOND)                                                                          \
    /* Leaves room for what the estimate misses, such as the cache lines that the recorder evicts. */         \
    X(spent_part, 0.8)                                                                                        \
    /* Some costs, such as reading a large binary, do not shrink with the pace, and must not stop it. */      \
    X(least_pace, 0.3)                                                                                        \
                                                                                                              \
    /* The clock. */                                                                                          \
    X(fast_clock_factor, 8)                                                                                   \
    X(shortest_period, HM_MILLISECOND / 10.0)                                                                 \
    X(clock_part, 0.55) /* at most, of the pace that following the program leaves */                          \
    /* With so many a line of 0.3% has fifteen. More sharpen the shares but seldom change a verdict. */       \
    X(ample_samples, 5000)                                                                                    \
    X(least_demand, 0.4)                                                                                      \
    X(least_duty, 0.01)                                                                                       \
    X(duty_not_worth_a_pause, 0.85)                                                                           \
    X(first_turn, 40 * HM_MILLISECOND)                                                                        \
    X(fast_burst, 15 * HM_MILLISECOND)                                                                        \
    X(steady_burst, 100 * HM_MILLISECOND)                                                                     \
    X(gauge_pause, 400 * HM_MILLISECOND)                                                                      \
    /* Turning a clock takes a call for each thread's copy of it, so many threads need longer cycles. */      \
    X(cycle_per_turn, 500)                                                                                    \
    X(short_life, 10 * HM_MILLISECOND) /* threads that run for less on average need the fast clock */         \
    X(step, 20 * HM_MILLISECOND)                                                                              \
    X(resting_step, 100 * HM_MILLISECOND) /* each waking takes a CPU from a program that keeps all busy */    \
                                                                                                              \
    /* Detaching from a program that is dear just to follow. */                                               \
    X(following_part, 0.35) /* at most, of the pace */                                                        \
    X(least_attached_part, 0.05)                                                                              \
    X(attached_part_not_worth_detaching, 0.5)                                                                 \
    X(shortest_cycle, 5 * HM_SECOND) /* the first second of a detachment saves little */                      \
    X(longest_cycle, 8 * HM_SECOND)                                                                           \
    X(cycle_per_detachment, 250)                                                                              \
    X(calm_before_detaching, HM_SECOND) /* since the last fork: an orphan made meanwhile would be lost */     \
                                                                                                              \
    /* Windows. Savings stop at a few times the first allowance, so that they stay spread out. */             \
    X(first_allowance, 15 * HM_MILLISECOND)                                                                   \
    X(most_allowance, 60 * HM_MILLISECOND)                                                                    \
    /* The kernel's own accesses can stall a thread for a whole window, so most of the time has none. */      \
    X(pause_per_window, 4)                                                                                    \
    X(pause_after_refusal, 250 * HM_MILLISECOND)                                                              \
    X(short_window, 2 * HM_MILLISECOND) /* enough for a busy thread */                                        \
    X(long_window, 10 * HM_MILLISECOND) /* for one that calls in every few milliseconds */                    \
    X(busy_threads_per_line, 8)                                                                               \
    X(idle_threads_per_line, 2)                                                                               \
    X(recently, 400 * HM_MILLISECOND) /* a thread sampled since then may be running */                        \
                                                                                                              \
    /* Which suspect is next. The first three count the windows of a line's first round. */                   \
    X(windows_to_screen, 3)                                                                                   \
    X(windows_if_shared, 9)                                                                                   \
    X(windows_if_unsettled, 40)                                                                               \
    /* It takes more to learn which of a dear line's instructions run while it is in conflict. */             \
    X(dear_share, 0.1)                                                                                        \
    X(windows_if_dear, 24)                                                                                    \
    X(unsettled_preference, 8)                                                                                \
    X(recheck_preference, 0.25)                                                                               \
    X(running_preference, 16) /* for a line with two users on CPUs, where threads outnumber those */          \
    X(forgotten_after, 3 * HM_SECOND)                                                                         \
    /* A later round checks that nothing has changed, when the samples have grown or after a time. */         \
    X(windows_to_recheck, 2)                                                                                  \
    X(recheck_growth, 4)                                                                                      \
    X(recheck_pause, 4 * HM_SECOND)                                                                           \
    X(revisit_pause, 125 * HM_MILLISECOND)                                                                    \
    /* A probe shows nothing if its thread is not running. */                                                 \
    X(least_instruction_score, 3)                                                                             \
    X(probes_if_caught, 2)                                                                                    \
    X(probes_if_missed, 8)                                                                                    \
    /* So many of the lines that one instruction uses are watched in the name of them all. */                 \
    X(exemplars, 3)                                                                                           \
    /* An instruction that is so dear, and never stays on a line, gets so many samples of the fast clock. */  \
    X(fleeting_share, 0.1)                                                                                    \
    X(fleeting_samples, 1500)
// clang-format on

typedef struct {
#define HM_DECLARE_TUNING(name, usual) double name;
    HM_TUNING(HM_DECLARE_TUNING)
#undef HM_DECLARE_TUNING
} HmTuning;

extern const HmTuning hm_usual_tuning;
