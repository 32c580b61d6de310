/* For a program that runs the case which its first argument names. The second argument is a number. */
#pragma once

#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define ON_A_LINE __attribute__((aligned(64)))
#define CASE(function)                                                                                       \
    {                                                                                                        \
#function, function                                                                                  \
    }

typedef struct {
    const char *name;
    void (*run)(void);
} Case;

/* Alone on its line, and written only while no other thread runs. */
static struct {
    long number;
    void (*work)(long);
} ON_A_LINE given;

static inline void *begin_work(void *index)
{
    given.work((long)index);
    return NULL;
}

static inline void in_threads(long count, void work(long))
{
    pthread_t *threads = calloc(count, sizeof *threads);
    given.work = work;
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, begin_work, (void *)i) != 0)
            errx(3, "thread %ld was refused", i);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

static inline int run_case(const Case *cases, int argc, char **argv)
{
    given.number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (; cases->name && argc > 1; cases++)
        if (strcmp(cases->name, argv[1]) == 0) {
            cases->run();
            return 0;
        }
    errx(2, "no such case");
}
