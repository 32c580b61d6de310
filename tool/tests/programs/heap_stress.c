/* Things that the preloaded library must not disturb. The first argument picks one. */
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile sink;
static atomic_bool done;

/* Randomisation moves whole pages, so what must not change is the place in a page, and each near distance. */
static void *print_places(void *unused)
{
    uintptr_t last = 0;
    for (size_t size = 1; size < 1 << 20; size = size * 3 + 1) {
        void *blocks[] = {malloc(size), calloc(1, size), aligned_alloc(64, 64 * size),
                          realloc(malloc(8), size)};
        for (size_t i = 0; i < 4; i++) {
            intptr_t distance = (intptr_t)((uintptr_t)blocks[i] - last);
            printf("%zu %zu %zu\n", size, (size_t)blocks[i] % 4096,
                   size < 100 && i == 1 ? (size_t)distance : 0);
            last = (uintptr_t)blocks[i];
        }
        free(blocks[1]);
    }
    return unused;
}

static void places(void)
{
    for (int i = 0; i < 3; i++) {
        print_places(NULL);
        pthread_t thread;
        pthread_create(&thread, NULL, print_places, NULL);
        pthread_join(thread, NULL);
    }
}

static void *churn(void *unused)
{
    while (!done)
        free(sink = malloc(100));
    return unused;
}

static void *allocate_once(void *unused)
{
    free(sink = malloc(100));
    return unused;
}

static void forks(void)
{
    pthread_t threads[3];
    for (size_t i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, churn, NULL);
    for (int i = 0; i < 100; i++) {
        pid_t child = fork();
        if (child == 0) {
            allocate_once(NULL);
            pthread_create(threads, NULL, allocate_once, NULL);
            _exit(pthread_join(threads[0], NULL));
        }
        int status;
        if (waitpid(child, &status, 0) != child || status != 0)
            errx(1, "child %d failed", i);
    }
    done = true;
    for (size_t i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    puts("done");
}

/* More than the pool holds, once a line has been read. */
static void flood(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
    for (long i = 0; i < 4000000; i++) {
        errno = EDOM;
        free(sink = malloc(100));
        if (errno != EDOM)
            err(1, "errno changed");
    }
    puts("done");
}

static void plugin(const char *path)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    int (*run)(void) = library ? (int (*)(void))dlsym(library, "main") : NULL;
    if (!run)
        errx(1, "%s", dlerror());
    run();
    dlclose(library);
}

int main(int argc, char **argv)
{
    if (dlerror())
        errx(1, "dlerror has a message at the start");
    if (argc == 2 && strcmp(argv[1], "places") == 0)
        places();
    else if (argc == 2 && strcmp(argv[1], "forks") == 0)
        forks();
    else if (argc == 2 && strcmp(argv[1], "flood") == 0)
        flood();
    else if (argc == 3 && strcmp(argv[1], "plugin") == 0)
        plugin(argv[2]);
    else
        errx(2, "takes places, forks, flood or plugin PATH");
    return 0;
}
