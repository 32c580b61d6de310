/* No contention: a locked add is slow even on a line that no other thread uses. */
#include "counters.h"

static void work(int worker, void *shared)
{
    (void)worker;
    (void)shared;
    Counter own ON_A_LINE = {0};
    count_atomically(0, &own);
}

void scenario(void)
{
    expect_nothing();
    run_threads(2, work, NULL);
}
