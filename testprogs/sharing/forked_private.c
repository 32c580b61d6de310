/* No contention: forked processes write equal addresses, each in its own copy. */
#include "counters.h"

static Counter counters[2] ON_A_LINE;

void scenario(void)
{
    expect_nothing();
    run_processes(2, count_atomically, counters);
}
