/* Fights over one array until 0.4 s after it started, and over another from then on. */
#include <hitmap/layout.h>
#include <stdlib.h>
#include <time.h>

#include "tallies.h"

#define WARM_UP_SECONDS 0.4

static Tally warming[2] ON_A_LINE;
static double started;

HITMAP_LAYOUT(Tally, id, hits);
HITMAP_GLOBAL(warming, Tally);

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void work(int worker, void *steady)
{
    while (now() < started + WARM_UP_SECONDS)
        __atomic_fetch_add(&warming[worker].hits, 1, __ATOMIC_RELAXED);
    hit_own_tally(worker, steady);
}

void scenario(void)
{
    started = now();
    Tally *steady = must(aligned_alloc(LINE, LINE));
    HITMAP_REGION("steady", Tally, steady, 2);
    expect("false", steady);
    run_threads(2, work, steady);
    free(steady);
}
