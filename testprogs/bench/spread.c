/*
 * False sharing that no single lasting line or thread shows: spread SHAPE SIZE SECONDS [padded].
 *
 *   scattered  two threads update random ones of SIZE lines
 *   moving     two threads move through lines in step, with SIZE updates on each
 *   threads    pairs of threads that end after SIZE updates
 *   forks      the same with processes
 *   crowd      SIZE threads, each with a counter in one array
 *
 * Two shapes share nothing, and print how many tasks they ran in each tenth of a second:
 *
 *   thread-churn, fork-churn  two threads each start one task after another, of SIZE steps
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LINE = 64,
    WORDS = LINE / sizeof(long),
    MOST_LINES = 1 << 17,
    MOST_THREADS = 1024,
    MOVING_LINES = 4096,
};

typedef void *Work(void *index);

static atomic_long *words;
static long size;
static bool padded, forks;
static _Alignas(LINE) atomic_bool stopped;
static struct {
    _Alignas(LINE) atomic_long value;
} progress[2];

static void update(long line, long worker, long times)
{
    atomic_long *word = &words[(line + (padded ? worker * MOST_LINES : 0)) * WORDS + worker];
    for (long i = 0; i < times; i++)
        atomic_fetch_add_explicit(word, 1, memory_order_relaxed);
}

static uint64_t next_random(uint64_t state)
{
    return state * 2862933555777941757ULL + 3037000493ULL;
}

static void *scatter(void *index)
{
    uint64_t lines = size;
    for (uint64_t state = (uintptr_t)index; !stopped;) {
        state = next_random(state);
        update((long)((state >> 32) * lines >> 32), (long)index, 1);
    }
    return NULL;
}

static void *move_in_step(void *index)
{
    long worker = (long)index;
    for (long step = 1; !stopped; step++) {
        update(step % MOVING_LINES, worker, size);
        progress[worker].value = step;
        while (progress[!worker].value < step && !stopped)
            continue;
    }
    return NULL;
}

static void *count_in_crowd(void *index)
{
    while (!stopped)
        atomic_fetch_add_explicit(&words[(long)index * (padded ? WORDS : 1)], 1, memory_order_relaxed);
    return NULL;
}

static void *update_briefly(void *index)
{
    update(0, (long)index, size);
    return NULL;
}

static void *compute_briefly(void *index)
{
    for (volatile long i = 0; i < size; i++)
        continue;
    return index;
}

static void run_tasks(Work *work, long count, bool as_processes)
{
    pthread_t threads[MOST_THREADS];
    pid_t children[MOST_THREADS];
    for (long i = 0; i < count; i++)
        if (as_processes ? (children[i] = fork()) < 0
                         : pthread_create(&threads[i], NULL, work, (void *)i) != 0) {
            perror("spread: cannot start a task");
            exit(1);
        } else if (as_processes && !children[i]) {
            work((void *)i);
            _exit(0);
        }
    for (long i = 0; i < count; i++)
        if (as_processes)
            waitpid(children[i], NULL, 0);
        else
            pthread_join(threads[i], NULL);
}

static void *churn(void *index)
{
    for (; !stopped; progress[(long)index].value++)
        run_tasks(compute_briefly, 1, forks);
    return NULL;
}

static void *keep_time(void *arguments)
{
    char **argv = arguments;
    for (long tenths = (long)(10 * strtod(argv[3], NULL)), last = 0; tenths > 0; tenths--) {
        usleep(100000);
        if (!strstr(argv[1], "churn"))
            continue;
        long done = progress[0].value + progress[1].value;
        dprintf(STDOUT_FILENO, "%ld\n", done - last);
        last = done;
    }
    stopped = true;
    return NULL;
}

int main(int argc, char **argv)
{
    size = argc > 3 ? strtol(argv[2], NULL, 10) : 0;
    words = mmap(NULL, 2UL * MOST_LINES * LINE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_t timer;
    if (size < 1 || words == MAP_FAILED || pthread_create(&timer, NULL, keep_time, argv) != 0)
        return fputs("usage: spread SHAPE SIZE SECONDS [padded]\n", stderr), 2;
    const char *shape = argv[1];
    padded = argc > 4;
    forks = strstr(shape, "fork");
    if (!strcmp(shape, "scattered") && size <= MOST_LINES)
        run_tasks(scatter, 2, false);
    else if (!strcmp(shape, "moving"))
        run_tasks(move_in_step, 2, false);
    else if (!strcmp(shape, "crowd") && size <= MOST_THREADS)
        run_tasks(count_in_crowd, size, false);
    else if (strstr(shape, "churn"))
        run_tasks(churn, 2, false);
    else if (forks || !strcmp(shape, "threads"))
        while (!stopped)
            run_tasks(update_briefly, 2, forks);
    else
        return fprintf(stderr, "spread: no shape %s of size %ld\n", shape, size), 2;
    return 0;
}
