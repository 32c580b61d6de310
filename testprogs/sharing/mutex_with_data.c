/* True sharing of different bytes: a mutex, and the data that it guards. */
#include <pthread.h>

#include "harness.h"

static struct {
    pthread_mutex_t lock;
    long count, total;
} account ON_A_LINE = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void work(int worker, void *shared)
{
    (void)shared;
    while (running()) {
        pthread_mutex_lock(&account.lock);
        account.count++;
        account.total += worker;
        pthread_mutex_unlock(&account.lock);
    }
}

void scenario(void)
{
    expect("true", &account);
    run_threads(2, work, NULL);
}
