/* Each thread adds atomically to its own word of one line. */
#include "counters.h"

static Counter counters[2] ON_A_LINE;

void scenario(void)
{
    EXPECT_FALSE_SHARING(counters);
    run_threads(2, count_atomically, counters);
}
