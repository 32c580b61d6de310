/* One struct under several names, and another that only looks like it. Threads fight over just one array. */
#include <pthread.h>

typedef struct slot {
    volatile long count;
} Slot;

typedef Slot AlignedSlot __attribute__((aligned(64)));

typedef struct {
    volatile long count;
} Lookalike;

static _Alignas(64) struct slot by_tag[2];
static _Alignas(64) Slot by_typedef;
static AlignedSlot aligned;
static _Alignas(64) Lookalike lookalike;

static void *work(void *slot)
{
    for (int i = 0; i < 10000; i++)
        ((Slot *)slot)->count++;
    return NULL;
}

int main(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work, &by_tag[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    by_typedef.count = aligned.count = lookalike.count = 1;
    return 0;
}
