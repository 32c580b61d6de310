/* Neighbouring counters in shared memory that each process sees at an address of its own. */
#include <err.h>
#include <sys/mman.h>
#include <unistd.h>

#include "counters.h"

static void work(int worker, void *shared)
{
    void **views = shared;
    munmap(views[1 - worker], 2 * LINE);
    count_atomically(worker, views[worker]);
}

void scenario(void)
{
    int fd = memfd_create("counters", 0);
    if (fd < 0 || ftruncate(fd, 2 * LINE) < 0)
        err(1, "cannot make shared memory");
    void *views[2];
    for (int i = 0; i < 2; i++) {
        views[i] = must(mmap(NULL, 2 * LINE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
        EXPECT_FALSE_SHARING(views[i]);
    }
    run_processes(2, work, views);
}
