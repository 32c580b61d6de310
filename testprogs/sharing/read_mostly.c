/* One thread keeps reading a setting that lies beside another thread's hot counter. */
#include "harness.h"

static struct {
    volatile long setting;
    volatile long hits APART;
} state ON_A_LINE = {.setting = 3};

static void work(int worker, void *shared)
{
    (void)shared;
    volatile long sum = 0;
    while (running()) {
        if (worker)
            sum = sum + state.setting;
        else
            state.hits++;
    }
}

void scenario(void)
{
    EXPECT_FALSE_SHARING(&state);
    run_threads(2, work, NULL);
}
