/*
 * Two threads fight over a line that also holds a futex word, until the input ends. Each line of input is a
 * command, and is answered with a line. At the end it says whether any addition was lost.
 *
 *     calls        how often the kernel has read the futex word
 *     move         the fight goes on in a mapped page
 *     unmap        it goes back, and the page is unmapped
 *     exec         the program starts afresh
 *     map PATH     a page of the file is mapped as code
 *     name TEXT    names both threads, and the line as a region
 */
#include <err.h>
#include <fcntl.h>
#include <hitmap/layout.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    BATCH = 256
};

typedef struct {
    _Alignas(64) _Atomic uint32_t adder; /* the futex word; always even */
    _Alignas(8) _Atomic uint32_t asker;
} Arena;

static Arena genuine;
static struct {
    _Alignas(64) Arena *_Atomic line; /* NULL at the end */
} current = {&genuine};
static struct {
    _Alignas(64) _Atomic long batches;
    pthread_t thread;
} workers[2];

static void *work(void *is_adder)
{
    for (Arena *line; (line = current.line); workers[is_adder != NULL].batches++) {
        for (int i = 0; i < BATCH; i++)
            atomic_fetch_add(is_adder ? &line->adder : &line->asker, 2);
        for (int i = 0; i < BATCH / 8 && !is_adder; i++)
            syscall(SYS_futex, &line->adder, FUTEX_WAIT_PRIVATE, 1, NULL, NULL, 0);
        free(strdup("something for --heap to log"));
    }
    return NULL;
}

static void move_to(Arena *line)
{
    current.line = line;
    for (int i = 0; i < 2; i++)
        for (long seen = workers[i].batches; workers[i].batches < seen + 2;)
            usleep(100);
}

static void *map(int rights, int flags, int fd)
{
    void *page = mmap(NULL, PAGE, rights, MAP_PRIVATE | flags, fd, 0);
    if (page == MAP_FAILED)
        err(1, "cannot map");
    return page;
}

static void obey(const char *command, char **arguments)
{
    if (strcmp(command, "move") == 0) {
        move_to(map(PROT_READ | PROT_WRITE, MAP_ANONYMOUS, -1));
    } else if (strcmp(command, "unmap") == 0) {
        Arena *page = current.line;
        move_to(&genuine);
        genuine.asker += page->asker;
        genuine.adder += page->adder;
        munmap(page, PAGE);
    } else if (strcmp(command, "exec") == 0) {
        execv(arguments[0], arguments);
        err(1, "cannot exec");
    } else if (strncmp(command, "map ", 4) == 0) {
        int fd = open(command + 4, O_RDONLY);
        map(PROT_READ | PROT_EXEC, 0, fd);
        close(fd);
    } else if (strncmp(command, "name ", 5) == 0) {
        pthread_setname_np(workers[0].thread, command + 5);
        pthread_setname_np(workers[1].thread, command + 5);
        HITMAP_REGION(command + 5, Arena, &genuine, 1);
    }
    printf("%ld\n", workers[0].batches * (BATCH / 8));
}

int main(int count, char **arguments)
{
    (void)count;
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 0; i < 2; i++)
        pthread_create(&workers[i].thread, NULL, work, i ? workers : NULL);
    printf("%d\n", getpid());
    for (char command[PAGE]; fgets(command, sizeof command, stdin);) {
        command[strcspn(command, "\n")] = '\0';
        obey(command, arguments);
    }
    current.line = NULL;
    for (int i = 0; i < 2; i++)
        pthread_join(workers[i].thread, NULL);
    puts(genuine.asker == (uint32_t)(workers[0].batches * BATCH * 2) &&
                 genuine.adder == (uint32_t)(workers[1].batches * BATCH * 2)
             ? "all counted"
             : "some lost");
    return 0;
}
