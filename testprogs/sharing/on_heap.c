/* Neighbouring counters on the heap, where no symbol names them. */
#include <stdlib.h>
#include <string.h>

#include "counters.h"

void scenario(void)
{
    Counter *counters = memset(must(aligned_alloc(LINE, 2 * LINE)), 0, 2 * LINE);
    EXPECT_FALSE_SHARING(counters);
    run_threads(2, count_atomically, counters);
    free(counters);
}
