/* Two threads keep freeing neighbouring blocks and getting them back, so no object lives a millisecond. */
#include "neighbours.h"

enum {
    STEPS = 2000
};

static void work(int worker, void *shared)
{
    long *own = ((long **)shared)[worker];
    while (running()) {
        for (int i = 0; i < STEPS; i++)
            __atomic_fetch_add(own, 1, __ATOMIC_RELAXED);
        free(own);
        own = new_counter();
    }
    free(own);
}

void scenario(void)
{
    long *counters[2];
    make_neighbours(counters);
    EXPECT_FALSE_SHARING(counters[0]);
    run_threads(2, work, counters);
}
