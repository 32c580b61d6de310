/* Each thread has a small allocation of its own, and the allocator has put both on one line. */
#include "neighbours.h"

static void work(int worker, void *shared)
{
    long *own = ((long **)shared)[worker];
    while (running())
        __atomic_fetch_add(own, 1, __ATOMIC_RELAXED);
}

void scenario(void)
{
    long *counters[2];
    make_neighbours(counters);
    EXPECT_FALSE_SHARING(counters[0]);
    run_threads(2, work, counters);
}
