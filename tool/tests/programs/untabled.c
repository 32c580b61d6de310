/* Two workers that each write their own data, laid out as CASE says. It has no layout macros. */
#include <stdlib.h>
#include <string.h>

#include "harness.h"

typedef struct {
    long head APART;
    long tail APART;
} Queue;

typedef struct {
    long id APART;
    long hits;
} Tally;

Queue queue ON_A_LINE;
Queue *heap_queue;
Tally tallies[2] ON_A_LINE;

static void work(int worker, void *shared)
{
    long *own = ((long **)shared)[worker];
    pin_to_cpu(worker);
    while (running())
        __atomic_fetch_add(own, 1, __ATOMIC_RELAXED);
}

void scenario(void)
{
    const char *name = getenv("CASE") ?: "fields";
    heap_queue = must(aligned_alloc(LINE, 2 * LINE));
    if (strcmp(name, "elements") == 0)
        run_threads(2, work, (long *[]){&tallies[0].hits, &tallies[1].hits});
    else if (strcmp(name, "pointer") == 0)
        run_threads(2, work, (long *[]){&heap_queue->head, &heap_queue->tail});
    else
        run_threads(2, work, (long *[]){&queue.head, &queue.tail});
}
