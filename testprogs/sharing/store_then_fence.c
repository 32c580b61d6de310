/* A plain store does not stall. Its cost lands on a later atomic, which is on a private line. */
#include "harness.h"

static struct {
    volatile long value APART;
} published[2] ON_A_LINE;

static struct {
    long value ON_A_LINE;
} private_counters[2];

static void work(int worker, void *shared)
{
    (void)shared;
    for (long i = 0; running(); i++) {
        published[worker].value = i;
        __atomic_fetch_add(&private_counters[worker].value, 1, __ATOMIC_SEQ_CST);
    }
}

void scenario(void)
{
    EXPECT_FALSE_SHARING(published);
    run_threads(2, work, NULL);
}
