/* Each thread reaches one mutex through a function of its own, whose frame holds a word to be kept secret. */
#include <pthread.h>

#include "harness.h"

static pthread_mutex_t lock ON_A_LINE = PTHREAD_MUTEX_INITIALIZER;

#define CALLER(name)                                                                                         \
    static __attribute__((noinline)) void name(void)                                                         \
    {                                                                                                        \
        volatile unsigned long secret[2] = {0x5ec2e75ec2e75eUL, __LINE__};                                   \
        pthread_mutex_lock(&lock);                                                                           \
        pthread_mutex_unlock(&lock);                                                                         \
        (void)secret[0];                                                                                     \
    }

CALLER(deposit)
CALLER(withdraw)

static void work(int worker, void *shared)
{
    (void)shared;
    while (running())
        worker ? withdraw() : deposit();
}

void scenario(void)
{
    expect("true", &lock);
    run_threads(2, work, NULL);
}
