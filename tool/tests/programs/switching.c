/*
 * Switches context as fast as it can, which makes the recorder leave it alone now and then. At the first byte
 * on standard input it makes a change, and prints a line. Then it works until standard input ends.
 *
 *     switching fork|remap|end-region|exit|exec [COMMAND]...
 */
#include <err.h>
#include <hitmap/layout.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    ROUNDS_PER_LOOK = 100,
    ADDS_PER_LOOK = 1000000
};

typedef struct {
    long value;
} Cell;
HITMAP_LAYOUT(Cell, value);

static Cell *cells;
static int there[2], back[2];

static bool input_is_ready(void)
{
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0;
}

static void *answer(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
        ;
    return unused;
}

static void switch_until_told(void)
{
    pthread_t partner;
    char byte = 0;
    if (pipe(there) != 0 || pipe(back) != 0 || pthread_create(&partner, NULL, answer, NULL) != 0)
        err(1, "cannot start");
    while (!input_is_ready())
        for (int i = 0; i < ROUNDS_PER_LOOK; i++) {
            for (volatile int work = 0; work < 2000; work++)
                ;
            if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
                err(1, "lost its partner");
        }
    close(there[1]);
    pthread_join(partner, NULL);
    if (read(STDIN_FILENO, &byte, 1) != 1)
        errx(1, "was not told");
}

static void count(int index)
{
    while (!input_is_ready())
        for (int i = 0; i < ADDS_PER_LOOK; i++)
            __atomic_fetch_add(&cells[index].value, 1, __ATOMIC_RELAXED);
}

static void map_cells(int flags)
{
    cells = mmap(cells, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | flags, -1, 0);
    if (cells == MAP_FAILED)
        err(1, "mmap");
}

int main(int argc, char **argv)
{
    const char *change = argc > 1 ? argv[1] : "";
    int go[2];
    map_cells(0);
    HITMAP_REGION("cells", Cell, cells, 2);
    if (pipe(go) != 0)
        err(1, "pipe");
    /* This child is known to share the memory before its parent gets another at the same address. */
    bool remaps = strcmp(change, "remap") == 0;
    if (remaps && fork() == 0) {
        if (read(go[0], &(char){0}, 1) == 1)
            count(1);
        return 0;
    }

    switch_until_told();
    if (remaps)
        map_cells(MAP_FIXED);
    if (strcmp(change, "end-region") == 0)
        HITMAP_REGION_END(cells);
    if (strcmp(change, "exec") == 0 && execv(argv[2], argv + 2) != 0)
        err(1, "%s", argv[2]);
    if (strcmp(change, "exit") == 0)
        return 0;
    if (!remaps && fork() == 0) {
        count(1);
        return 0;
    }
    if (write(go[1], "", 1) != 1 || puts("changed") < 0 || fflush(stdout) != 0)
        err(1, "cannot go on");
    count(0);
    wait(NULL);
    return 0;
}
