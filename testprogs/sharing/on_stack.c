/* Neighbouring counters on the stack of the thread that starts the workers. */
#include "counters.h"

void scenario(void)
{
    Counter counters[2] ON_A_LINE = {{0}};
    EXPECT_FALSE_SHARING(counters);
    run_threads(2, count_atomically, counters);
}
