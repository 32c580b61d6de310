/* True sharing: every thread adds to one counter. */
#include "counters.h"

static Counter counter ON_A_LINE;

static void work(int worker, void *shared)
{
    (void)worker;
    count_atomically(0, shared);
}

void scenario(void)
{
    expect("true", &counter);
    run_threads(2, work, &counter);
}
