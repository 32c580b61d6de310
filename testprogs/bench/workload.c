/*
 * A fixed amount of CPU-bound work on private memory, whose wall time shows what profiling costs.
 * Each thread has many hot lines, so the recorder never runs out of suspects to watch. It also prints how
 * long a thread was kept from its work, which a machine whose speed wanders blurs far less than the wall
 * time.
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
    TABLE_WORDS = 2048,
    STEPS_PER_LAP = 250, /* about a microsecond */
    INTERRUPTED = 3,     /* a lap that takes so many times as long as the one before */
};

typedef struct {
    pthread_t thread;
    uint64_t state;
    double interrupted; /* seconds */
    _Alignas(128) uint64_t table[TABLE_WORDS];
} Worker;

static long steps;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void *work(void *argument)
{
    Worker *worker = argument;
    uint64_t state = 1;
    double last = now(), usual = 1;
    for (long lap = 0; lap < steps / STEPS_PER_LAP; lap++) {
        for (int i = 0; i < STEPS_PER_LAP; i++) {
            state = state * 6364136223846793005ULL + 1442695040888963407ULL;
            worker->table[(state >> 33) % TABLE_WORDS] += state;
            state ^= worker->table[(state >> 45) % TABLE_WORDS];
        }
        double taken = now() - last;
        last += taken;
        if (taken > INTERRUPTED * usual && usual > 0)
            worker->interrupted += taken - usual;
        else
            usual = taken;
    }
    worker->state = state;
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MAX_THREADS || (steps = strtol(argv[2], NULL, 10) * 1000000) <= 0)
        errx(2, "takes the number of threads, and the millions of steps for each");

    static Worker workers[MAX_THREADS];
    double began = now(), interrupted = 0;
    for (long i = 0; i < count; i++)
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
            errx(1, "cannot start thread %ld", i);
    for (long i = 0; i < count; i++) {
        pthread_join(workers[i].thread, NULL);
        interrupted += workers[i].interrupted / count;
    }
    printf("seconds = %.6f\ninterrupted = %.6f\n", now() - began, interrupted);
    return 0;
}
