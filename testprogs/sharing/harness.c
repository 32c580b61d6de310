#include "harness.h"

#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

Control control;
static double seconds = 1;

typedef struct {
    pthread_t thread;
    int number;
    Work *work;
    void *shared;
} Worker;

void expect(const char *verdicts, const volatile void *address)
{
    printf("expect %s 0x%" PRIxPTR "\n", verdicts, (uintptr_t)address / LINE * LINE);
    fflush(stdout);
}

void expect_nothing(void)
{
    puts("expect none");
    fflush(stdout);
}

void *must(void *allocated)
{
    if (!allocated || allocated == MAP_FAILED)
        err(1, "cannot allocate");
    return allocated;
}

void pin_to_cpu(int nth)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        err(1, "cannot list the CPUs");
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && nth-- == 0) {
            CPU_ZERO(&allowed);
            CPU_SET(cpu, &allowed);
            sched_setaffinity(0, sizeof allowed, &allowed);
        }
}

static void stop(int signal_number)
{
    (void)signal_number;
    control.stopped = 1;
}

void start_timer(void)
{
    control.stopped = 0;
    signal(SIGALRM, stop);
    long microseconds = (long)(seconds * 1e6);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {microseconds / 1000000, microseconds % 1000000}},
              NULL);
}

static void *run_worker(void *argument)
{
    const Worker *worker = argument;
    char name[24];
    snprintf(name, sizeof name, "worker-%d", worker->number);
    pthread_setname_np(pthread_self(), name);
    worker->work(worker->number, worker->shared);
    return NULL;
}

void run_threads(int count, Work *work, void *shared)
{
    Worker *workers = must(calloc(count, sizeof *workers));
    start_timer();
    for (int i = 0; i < count; i++) {
        workers[i] = (Worker){.number = i, .work = work, .shared = shared};
        if (pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]) != 0)
            errx(1, "cannot start thread %d", i);
    }
    for (int i = 0; i < count; i++)
        pthread_join(workers[i].thread, NULL);
    free(workers);
}

void run_processes(int count, Work *work, void *shared)
{
    for (int i = 0; i < count; i++) {
        pid_t pid = fork();
        if (pid < 0)
            err(1, "cannot start process %d", i);
        if (pid == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            start_timer();
            run_worker(&(Worker){.number = i, .work = work, .shared = shared});
            _exit(0);
        }
    }
    for (int status; wait(&status) > 0;)
        if (status != 0)
            errx(1, "a worker failed");
}

int main(int argc, char **argv)
{
    if (argc > 1)
        seconds = strtod(argv[1], NULL);
    if (argc > 2 || !(seconds >= 0.001 && seconds <= 86400))
        errx(2, "takes one argument: the seconds to run, from 0.001 to 86400");
    scenario();
    return 0;
}
