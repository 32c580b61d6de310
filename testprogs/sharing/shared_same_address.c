/* Neighbouring counters in shared memory that forked processes inherit. */
#include <sys/mman.h>

#include "counters.h"

void scenario(void)
{
    Counter *counters = must(mmap(NULL, 2 * LINE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    EXPECT_FALSE_SHARING(counters);
    run_processes(2, count_atomically, counters);
}
