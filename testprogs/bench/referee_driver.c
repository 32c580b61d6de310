/*
 * Times copies of a program's loops in short slices, on threads that stay pinned to their CPUs.
 *
 * Each line of standard input asks for one slice: "COPY WORK BASE MICROSECONDS", where BASE is the object's
 * offset in the arena. Each line of output answers one, with every thread's rounds per second. A timer's
 * signal ends a slice, so the loops need no clock and no CPU is needed to watch them.
 */
#include "referee_driver.h"

#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

enum {
    ARENA_SIZE = 2 << 20,
    MOST_THREADS = 64,
    MOST_TRIES = 5
};

typedef struct {
    unsigned long copy, work, base, microseconds;
} Slice;

typedef struct {
    _Alignas(128) struct worker worker;
    int cpu;
    double rate;
    bool disturbed; /* it lost its CPU for a part of the slice, which left the others without a rival */
} Runner;

struct control control;
static _Alignas(4096) char arena[ARENA_SIZE];
static Runner runners[MOST_THREADS];
static Slice slice;
static atomic_uint arrivals;

static void end_slice(int signal_number)
{
    (void)signal_number;
    atomic_store(&control.stop, true);
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* It spins, since a host may move a virtual CPU that sleeps. */
static void wait_for_all(void)
{
    unsigned goal = (atomic_fetch_add(&arrivals, 1) / thread_count + 1) * thread_count;

    while (atomic_load(&arrivals) < goal)
        continue;
}

static void pin(const Runner *runner)
{
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(runner->cpu, &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) != 0)
        err(1, "cannot move to CPU %d", runner->cpu);
}

static void run_slice(Runner *runner)
{
    struct worker *worker = &runner->worker;
    uint64_t rounds_before = worker->rounds;

    wait_for_all();
    double cpu_start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    if (worker->index == 0)
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = (suseconds_t)slice.microseconds},
                  NULL);
    worker->shared = arena + slice.base;
    worker->work = slice.work;

    double start = seconds_on(CLOCK_MONOTONIC);
    loops[slice.copy * thread_count + worker->index](worker);
    double seconds = seconds_on(CLOCK_MONOTONIC) - start;
    double cpu_seconds = seconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu_start;

    runner->rate = (double)(worker->rounds - rounds_before) / seconds;
    runner->disturbed = cpu_seconds < 0.95 * seconds || seconds < 0.9e-6 * (double)slice.microseconds;
    wait_for_all();
}

static void *follow(void *runner)
{
    pin(runner);
    for (;;)
        run_slice(runner);
    return NULL;
}

static void start_runners(void)
{
    cpu_set_t allowed;
    unsigned count = 0;

    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        err(1, "cannot list the CPUs");
    for (int cpu = 0; cpu < CPU_SETSIZE && count < thread_count && count < MOST_THREADS; cpu++) {
        if (CPU_ISSET(cpu, &allowed)) {
            runners[count] = (Runner){.worker = {.index = count, .state = count + 1}, .cpu = cpu};
            count++;
        }
    }
    if (count < thread_count)
        errx(1, "%u threads need as many CPUs", thread_count);
    for (unsigned i = 1; i < thread_count; i++) {
        pthread_t thread;

        if (pthread_create(&thread, NULL, follow, &runners[i]) != 0)
            errx(1, "cannot start a thread");
    }
    pin(&runners[0]);
}

static bool read_slice(void)
{
    char line[128], *rest = line;

    if (!fgets(line, sizeof line, stdin))
        return false;
    slice.copy = strtoul(rest, &rest, 10);
    slice.work = strtoul(rest, &rest, 10);
    slice.base = strtoul(rest, &rest, 10);
    slice.microseconds = strtoul(rest, &rest, 10);
    return true;
}

static bool was_disturbed(void)
{
    for (unsigned i = 0; i < thread_count; i++)
        if (runners[i].disturbed)
            return true;
    return false;
}

int main(void)
{
    memset(arena, 1, sizeof arena);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = end_slice, .sa_flags = SA_RESTART}, NULL);
    start_runners();
    while (read_slice()) {
        int tries = 0;

        do {
            atomic_store(&control.stop, false);
            run_slice(&runners[0]);
        } while (was_disturbed() && ++tries < MOST_TRIES);
        for (unsigned i = 0; i < thread_count; i++)
            printf("%.0f%c", runners[i].rate, i + 1 < thread_count ? ' ' : '\n');
    }
    return 0;
}
