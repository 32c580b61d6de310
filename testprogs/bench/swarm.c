/*
 * Two workers that falsely share the region `tallies`, in a program that is large or restless.
 *
 *     swarm SECONDS [threads=N] [processes=N] [mappings=N] [churn=N]
 *
 * threads     so many in all, and the others sleep
 * processes   so many children at a time, the oldest replaced again and again; the workers are processes too
 * mappings    so many, over several processes, and more that come and go
 * churn       so many rounds a second of a thread, a fork, an exec, mappings, regions and allocations
 *
 * It prints "ready" when all is set up, and the seconds count from then.
 */
#include <err.h>
#include <hitmap/layout.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    STACK_SIZE = 256 << 10,
    MAPPINGS_PER_PROCESS = 50000, /* vm.max_map_count is 65,530 on most systems */
    STEPS_PER_SECOND = 250,
    PASSING_MAPPINGS = 16,
};

typedef struct {
    long count;
} Tally;
HITMAP_LAYOUT(Tally, count);

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *map(void *hint, int protection, int flags, int fd)
{
    void *page = mmap(hint, PAGE, protection, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
    if (page == MAP_FAILED)
        err(1, "cannot map");
    return page;
}

/* Neighbours differ, so that the kernel does not merge them. */
static void make_mappings(long count)
{
    for (long i = 0; i < count; i++)
        map(NULL, i % 2 ? PROT_READ : PROT_READ | PROT_WRITE, i % 16 ? MAP_PRIVATE : MAP_SHARED, -1);
}

/* Each is at an address of its own, and shows an object of its own. */
static void pass_mappings(void)
{
    static char *next = (char *)(1ULL << 40);
    for (int i = 0; i < PASSING_MAPPINGS; i++, next += 2 * PAGE)
        munmap(map(next, PROT_READ | PROT_WRITE, i % 2 ? MAP_SHARED : MAP_PRIVATE, -1), PAGE);
}

static pthread_t start_thread(void *(*work)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, work, argument))
        errx(1, "cannot start a thread");
    pthread_attr_destroy(&attributes);
    return thread;
}

static pid_t start_process(void *(*work)(void *), void *argument)
{
    pid_t parent = getpid(), pid = fork();
    if (pid < 0)
        err(1, "cannot fork");
    if (pid)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == parent)
        work(argument);
    _exit(0);
}

static void *rest(void *unused)
{
    while (pause() < 0)
        continue;
    return unused;
}

static void *hold_mappings(void *count)
{
    make_mappings(*(long *)count);
    raise(SIGSTOP);
    return rest(NULL);
}

static void *count_for_ever(void *tally)
{
    prctl(PR_SET_NAME, "worker");
    while (__atomic_add_fetch(&((Tally *)tally)->count, 1, __ATOMIC_RELAXED))
        continue;
    return NULL;
}

/* Long enough to be sampled now and then. */
static void *work_briefly(void *name)
{
    prctl(PR_SET_NAME, name);
    Tally *own = calloc(1, sizeof *own);
    while (own && __atomic_add_fetch(&own->count, 1, __ATOMIC_RELAXED) < 30000)
        continue;
    free(own);
    return NULL;
}

static void *run_again(void *name)
{
    work_briefly(name);
    execl("/proc/self/exe", "swarm", "0", (char *)NULL);
    err(1, "cannot run itself");
}

static void churn_once(long round)
{
    char name[32];
    snprintf(name, sizeof name, "round-%ld", round);
    pthread_join(start_thread(work_briefly, name), NULL);
    waitpid(start_process(run_again, name), NULL, 0);
    pass_mappings();
    int fd = memfd_create(name, 0);
    void *page = map(NULL, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
    HITMAP_REGION(name, Tally, page, 1);
    HITMAP_REGION_END(page);
    munmap(page, PAGE);
    close(fd);
}

static long number_named(const char *name, char **words)
{
    for (; *words; words++)
        if (strncmp(*words, name, strlen(name)) == 0)
            return strtol(*words + strlen(name), NULL, 10);
    return 0;
}

static void spread_mappings(long count)
{
    long holders = count ? 1 + (count - 1) / MAPPINGS_PER_PROCESS : 0, each = holders ? count / holders : 0;
    for (long i = 1; i < holders; i++) {
        pid_t holder = start_process(hold_mappings, &each);
        waitpid(holder, NULL, WUNTRACED);
        kill(holder, SIGCONT);
    }
    make_mappings(each);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "takes SECONDS [threads=N] [processes=N] [mappings=N] [churn=N]");
    double seconds = strtod(argv[1], NULL);
    if (seconds <= 0)
        return work_briefly(argv[0]) != NULL;
    long threads = number_named("threads=", argv), processes = number_named("processes=", argv),
         mappings = number_named("mappings=", argv), churn = number_named("churn=", argv);

    spread_mappings(mappings);
    pid_t *children = calloc(processes + 1, sizeof *children);
    for (long i = 0; i < processes; i++)
        children[i] = start_process(rest, NULL);
    for (long i = 3; i < threads; i++)
        start_thread(rest, NULL);
    Tally *tallies = map(NULL, PROT_READ | PROT_WRITE, MAP_SHARED, -1);
    HITMAP_REGION("tallies", Tally, tallies, 2);
    for (int i = 0; i < 2; i++)
        if (processes)
            start_process(count_for_ever, &tallies[i]);
        else
            start_thread(count_for_ever, &tallies[i]);
    puts("ready");
    fflush(stdout);

    double began = now();
    for (long step = 0, rounds = 0; now() - began < seconds; step++) {
        if (processes) {
            kill(children[step % processes], SIGKILL);
            waitpid(children[step % processes], NULL, 0);
            children[step % processes] = start_process(rest, NULL);
        }
        if (mappings)
            pass_mappings();
        if ((double)rounds < (double)churn * (now() - began))
            churn_once(rounds++);
        else
            usleep(1000000 / STEPS_PER_SECOND);
    }
    free(children);
    return 0;
}
