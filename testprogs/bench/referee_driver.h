/* What referee_driver.c shares with the generated copies of a program's loops. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct worker {
    void *shared;
    uint64_t state, rounds;
    unsigned index, work;
};

struct control {
    _Alignas(128) atomic_bool stop;
};

/* Takes a struct worker, and goes round until control.stop is set. */
typedef void *(*Loop)(void *worker);

extern struct control control;
extern const unsigned thread_count;
extern const Loop loops[]; /* for each copy, one for each thread */
