/* No contention: the threads only read the line. */
#include "harness.h"

static volatile long table[LINE / sizeof(long)] ON_A_LINE = {1, 2, 3};

static void work(int worker, void *shared)
{
    (void)shared;
    volatile long sum = 0;
    while (running())
        sum = sum + table[worker] + table[2];
}

void scenario(void)
{
    expect_nothing();
    run_threads(2, work, NULL);
}
