/*
 * One address, never shared: each thread frees the block that the other made, is given the same address by
 * its next malloc, and uses that. By address alone this is true sharing. Pipes carry the pointer, so that no
 * line of the program's does.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness.h"

typedef struct {
    long header[3];
    long count;
} Job;

static int inboxes[2][2];

static void send_to(int worker, Job *job)
{
    if (write(inboxes[worker][1], &job, sizeof job) != sizeof job)
        err(1, "cannot pass a job on");
}

static void work(int worker, void *shared)
{
    (void)shared;
    for (Job *job; running();) {
        if (read(inboxes[worker][0], &job, sizeof job) != sizeof job)
            continue;
        free(job);
        job = must(malloc(sizeof *job));
        __atomic_store_n(&job->count, worker, __ATOMIC_SEQ_CST);
        send_to(1 - worker, job);
    }
}

void scenario(void)
{
    if (pipe2(inboxes[0], O_NONBLOCK) < 0 || pipe2(inboxes[1], O_NONBLOCK) < 0)
        err(1, "cannot make the pipes");
    expect_nothing();
    send_to(0, must(malloc(sizeof(Job))));
    run_threads(2, work, NULL);
}
