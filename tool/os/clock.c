#include "os/clock.h"

#include <time.h>

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * HM_SECOND + now.tv_nsec;
}

uint64_t hm_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t hm_own_cpu_time(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}
