/* False sharing that is easily missed, or taken for true. CASE chooses. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

static volatile long slots[2] ON_A_LINE;
static struct {
    pthread_mutex_t lock ON_A_LINE;
} private_locks[2];

/* The store never stalls, and the lock that pays for it is in another function. */
static void store_then_lock(int worker, void *shared)
{
    (void)shared;
    for (long i = 0; running(); i++) {
        slots[worker] = i;
        pthread_mutex_lock(&private_locks[worker].lock);
        pthread_mutex_unlock(&private_locks[worker].lock);
    }
}

static void *run_task(void *slot)
{
    for (int i = 0; i < 1000000; i++)
        __atomic_fetch_add((long *)slot, 1, __ATOMIC_RELAXED);
    return NULL;
}

/* Many threads write each slot, but one after another. */
static void thread_for_each_task(int worker, void *shared)
{
    (void)shared;
    for (pthread_t thread; running() && pthread_create(&thread, NULL, run_task, (void *)&slots[worker]) == 0;)
        pthread_join(thread, NULL);
}

/* With AVX-512 these are masked stores of 32 or 64 bytes. */
static void short_memsets(int worker, void *shared)
{
    (void)shared;
    static char bytes[LINE] ON_A_LINE;
    void *(*volatile fill)(void *, int, size_t) = memset;
    expect("false", bytes);
    while (running())
        fill(bytes + 32L * worker, 1, 20);
}

/* One thread's store begins on the line before the one that is fought over. */
static void straddling_store(int worker, void *shared)
{
    (void)shared;
    static volatile struct __attribute__((packed)) {
        char before[LINE - 4];
        long across;
        int beside;
    } two_lines ON_A_LINE;
    expect("false", &two_lines.beside);
    while (running())
        if (worker)
            two_lines.across++;
        else
            two_lines.beside++;
}

void scenario(void)
{
    const char *name = getenv("CASE") ?: "";
    expect("false", slots);
    if (strcmp(name, "store_then_lock") == 0)
        run_threads(2, store_then_lock, NULL);
    else if (strcmp(name, "straddling_store") == 0)
        run_threads(2, straddling_store, NULL);
    else
        run_threads(2, strcmp(name, "short_memsets") == 0 ? short_memsets : thread_for_each_task, NULL);
}
