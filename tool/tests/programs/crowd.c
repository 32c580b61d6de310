/* Many threads on one counter. CROWD says how many; with IDLE set, all but the last two only sleep. */
#include <stdlib.h>
#include <unistd.h>

#include "counters.h"

static Counter counter ON_A_LINE;
static int threads;

static void work(int worker, void *shared)
{
    if (getenv("IDLE") && worker < threads - 2)
        while (running())
            usleep(500000);
    count_atomically(0, shared);
}

void scenario(void)
{
    const char *crowd = getenv("CROWD");
    threads = crowd ? (int)strtol(crowd, NULL, 10) : 2;
    expect("true", &counter);
    run_threads(threads, work, &counter);
}
