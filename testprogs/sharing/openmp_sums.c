/* A partial sum for each OpenMP thread, in one array. */
#include "harness.h"

static struct {
    volatile double value APART;
} sums[2] ON_A_LINE;

void scenario(void)
{
    EXPECT_FALSE_SHARING(sums);
    start_timer();
#pragma omp parallel for num_threads(2) schedule(static, 1)
    for (int worker = 0; worker < 2; worker++)
        for (long i = 1; running(); i++)
            sums[worker].value += 1.0 / (double)i;
}
