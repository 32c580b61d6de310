/* No contention: two threads write one line from two CPUs, but they take turns in long phases. */
#include <semaphore.h>

#include "counters.h"

enum {
    ADDS_PER_PHASE = 4000000
};

static Counter counters[2] ON_A_LINE;
static struct {
    sem_t turn ON_A_LINE;
} turns[2];

static void work(int worker, void *shared)
{
    (void)shared;
    pin_to_cpu(worker);
    while (running()) {
        sem_wait(&turns[worker].turn);
        for (int i = 0; i < ADDS_PER_PHASE; i++)
            __atomic_fetch_add(&counters[worker].value, 1, __ATOMIC_RELAXED);
        sem_post(&turns[1 - worker].turn);
    }
    /* The other may have seen the time still running, and be waiting. */
    sem_post(&turns[1 - worker].turn);
}

void scenario(void)
{
    sem_init(&turns[0].turn, 0, 1);
    sem_init(&turns[1].turn, 0, 0);
    expect_nothing();
    run_threads(2, work, NULL);
}
