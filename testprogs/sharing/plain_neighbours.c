/* Each thread increments its own word of one line, with a plain load and store. */
#include "harness.h"

static struct {
    volatile long value APART;
} counters[2] ON_A_LINE;

static void work(int worker, void *shared)
{
    (void)shared;
    while (running())
        counters[worker].value++;
}

void scenario(void)
{
    EXPECT_FALSE_SHARING(counters);
    run_threads(2, work, NULL);
}
