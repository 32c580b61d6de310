/* Threads that compute, and allocate once every so many steps. Prints the time that they took. */
#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    MOST_THREADS = 1024,
    LIVE_BLOCKS = 4096, /* of each thread */
    LARGEST_BLOCK = 512,
    CALLS_DEEP = 16,
};

static long allocations, steps_between;

static __attribute__((noinline)) char *xmalloc(size_t size)
{
    char *block = malloc(size);
    if (!block)
        err(1, "cannot allocate");
    return block;
}

/* Two sites at one depth, picked at random, so that the same stack does not simply come again. */
static __attribute__((noinline)) char *make_block(uint64_t state)
{
    size_t size = 16 + (state >> 20) % LARGEST_BLOCK;
    char *volatile block;
    if (state >> 40 & 1) {
        block = xmalloc(size);
        block[0] = 1;
    } else {
        block = xmalloc(size + 8);
        block[1] = 2;
    }
    return block;
}

static __attribute__((noinline)) uint64_t churn(int depth)
{
    if (depth) {
        volatile uint64_t result = churn(depth - 1);
        return result;
    }
    char *live[LIVE_BLOCKS] = {0};
    uint64_t state = 1;
    for (long i = 0; i < allocations; i++) {
        for (long step = 0; step <= steps_between; step++)
            state = (state ^ state >> 29) * 6364136223846793005ULL + 1;
        char **slot = &live[(state >> 48) % LIVE_BLOCKS];
        free(*slot);
        *slot = make_block(state);
    }
    for (size_t i = 0; i < LIVE_BLOCKS; i++)
        free(live[i]);
    return state;
}

static void *work(void *unused)
{
    (void)unused;
    return (void *)(uintptr_t)churn(CALLS_DEEP);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    long count = argc == 4 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MOST_THREADS)
        errx(2, "takes the threads, the allocations of each, and the steps between two");
    allocations = strtol(argv[2], NULL, 10);
    steps_between = strtol(argv[3], NULL, 10);
    static pthread_t threads[MOST_THREADS];
    double began = now();
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, NULL) != 0)
            errx(1, "cannot start thread %ld", i);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("seconds = %f\n", now() - began);
    return 0;
}
