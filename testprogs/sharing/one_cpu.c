/* No contention: the threads write neighbouring words, but share a CPU and so its cache. */
#include "counters.h"

static Counter counters[2] ON_A_LINE;

void scenario(void)
{
    pin_to_cpu(0);
    expect_nothing();
    run_threads(2, count_atomically, counters);
}
