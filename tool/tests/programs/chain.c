/* For the model: three threads on two lines. The middle thread shares one, falsely, with each of the others.
 */
#include <hitmap/layout.h>
#include <pthread.h>
#include <stdio.h>

enum {
    THREADS = 3,
    ROUNDS = 2000
};

typedef struct {
    long hits;
    long step;
    long spare[2];
} Link;

static Link links[4] __attribute__((aligned(64)));
static const int first_link[THREADS + 1] = {0, 1, 3, 4};

HITMAP_LAYOUT(Link, hits, step, spare);
HITMAP_GLOBAL(links, Link);

static void *work(void *first)
{
    const int *own = first;
    char name[16];
    snprintf(name, sizeof name, "worker-%d", (int)(own - first_link));
    pthread_setname_np(pthread_self(), name);
    for (int round = 0; round < ROUNDS; round++)
        for (int link = own[0]; link < own[1]; link++)
            __atomic_fetch_add(&links[link].hits, __atomic_load_n(&links[link].step, __ATOMIC_RELAXED),
                               __ATOMIC_RELAXED);
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)&first_link[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
