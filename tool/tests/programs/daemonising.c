/*
 * daemonising WORK SECONDS: detaches by a fork, a new session and another fork, and exits with 3. The daemon
 * writes its pid and its parent's to the file `pid`. Then, for so many seconds, two of its threads "fight"
 * over a line, or it does nothing. If it ends of its own accord, it leaves the file `finished`. With "hang"
 * it waits for ever.
 */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Alignas(64) _Atomic long tallies[8];
static struct {
    _Alignas(64) _Atomic int is_set;
} stop;

static void *count(void *tally)
{
    while (!stop.is_set)
        for (int i = 0; i < 1000; i++)
            atomic_fetch_add((_Atomic long *)tally, 1);
    return NULL;
}

static void detach(void)
{
    if (fork())
        _exit(3);
    setsid();
    pid_t parent = getpid();
    if (fork())
        _exit(0);
    int nowhere = open("/dev/null", O_RDWR);
    for (int stream = 0; stream < 3; stream++)
        dup2(nowhere, stream);
    while (getppid() == parent)
        usleep(1000);
}

int main(int argument_count, char **arguments)
{
    if (argument_count != 3)
        return 2;
    detach();
    FILE *file = fopen("pid.new", "w");
    if (!file || fprintf(file, "%d %d\n", getpid(), getppid()) < 0 || fclose(file) ||
        rename("pid.new", "pid"))
        return 1;

    sem_t never;
    if (strcmp(arguments[1], "hang") == 0 && sem_init(&never, 0, 0) == 0)
        sem_wait(&never);

    pthread_t threads[2];
    int thread_count = strcmp(arguments[1], "fight") == 0 ? 2 : 0;
    for (int i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, count, &tallies[i]);
    usleep(strtod(arguments[2], NULL) * 1e6);
    stop.is_set = 1;
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return creat("finished", 0600) < 0;
}
