/*
 * The kernel writes a hot line all the time, by read(). Its accesses trap without spending a watchpoint's
 * budget, so only closing the window frees the thread.
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "harness.h"

static struct {
    long counter;
    char buffer[LINE - sizeof(long)];
} state ON_A_LINE;

static void work(int worker, void *shared)
{
    (void)shared;
    int zeros = open("/dev/zero", O_RDONLY);
    long reads = 0;
    for (; running(); reads++) {
        if (worker)
            __atomic_fetch_add(&state.counter, 1, __ATOMIC_RELAXED);
        else if (read(zeros, state.buffer, sizeof state.buffer) != sizeof state.buffer)
            _exit(1);
    }
    if (!worker)
        printf("reads = %ld\n", reads);
}

void scenario(void)
{
    expect_nothing();
    run_threads(2, work, NULL);
}
