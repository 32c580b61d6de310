/* One thread works under a mutex. Another updates a statistic beside it, without taking it. */
#include <pthread.h>

#include "harness.h"

static struct {
    pthread_mutex_t lock;
    long guarded;
    volatile long unrelated APART;
} state ON_A_LINE = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void work(int worker, void *shared)
{
    (void)shared;
    while (running()) {
        if (worker) {
            state.unrelated++;
            continue;
        }
        pthread_mutex_lock(&state.lock);
        state.guarded++;
        pthread_mutex_unlock(&state.lock);
    }
}

void scenario(void)
{
    EXPECT_FALSE_SHARING(&state);
    run_threads(2, work, NULL);
}
