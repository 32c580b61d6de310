/* Two globals from different source files, which only the linker has put on one line. */
#include "harness.h"

volatile long requests_served ON_A_LINE __attribute__((section(".data.counters")));
extern volatile long bytes_logged;

static void work(int worker, void *shared)
{
    (void)shared;
    while (running()) {
        if (worker)
            bytes_logged++;
        else
            requests_served++;
    }
}

void scenario(void)
{
    EXPECT_FALSE_SHARING(&requests_served);
    run_threads(2, work, NULL);
}
