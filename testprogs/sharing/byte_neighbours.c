/* Each thread increments its own byte of one word, which one wide watchpoint cannot tell apart. */
#include "harness.h"

static struct {
    volatile unsigned char value APART;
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
