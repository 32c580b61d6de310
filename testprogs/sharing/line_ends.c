/* One thread writes the first bytes of a line, and another the last. */
#include "harness.h"

static struct {
    volatile int first;
    char unused[LINE - 2 * sizeof(int)];
    volatile int last APART;
} ends ON_A_LINE;

static void work(int worker, void *shared)
{
    (void)shared;
    volatile int *own = worker ? &ends.last : &ends.first;
    while (running())
        ++*own;
}

void scenario(void)
{
    EXPECT_FALSE_SHARING(&ends);
    run_threads(2, work, NULL);
}
