/*
 * A fixed amount of CPU-bound work on private memory, whose wall time shows what profiling costs.
 * Each thread has many hot lines, so the recorder never runs out of suspects to watch.
 *
 *     workload THREADS MILLIONS_OF_STEPS
 */
#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    MAX_THREADS = 1024,
    TABLE_WORDS = 2048
};

static long steps;

static void *work(void *result)
{
    uint64_t table[TABLE_WORDS] = {0}, state = 1;
    for (long i = 0; i < steps; i++) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        table[(state >> 33) % TABLE_WORDS] += state;
        state ^= table[(state >> 45) % TABLE_WORDS];
    }
    *(volatile uint64_t *)result = state;
    return NULL;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MAX_THREADS || (steps = strtol(argv[2], NULL, 10) * 1000000) <= 0)
        errx(2, "takes the number of threads, and the millions of steps for each");

    static pthread_t threads[MAX_THREADS];
    static uint64_t results[MAX_THREADS];
    double began = now();
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, &results[i]) != 0)
            errx(1, "cannot start thread %ld", i);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("seconds = %.6f\n", now() - began);
    return 0;
}
