/* The stalled load is p = p->next, which overwrites the register that held its address. */
#include "harness.h"

typedef struct Node {
    struct Node *volatile next;
} Node;

static struct {
    Node node;
    long hits APART;
} state ON_A_LINE;

/* Not inlined, so that the compiler cannot know that the list is a single node. */
static __attribute__((noinline)) void chase(const Node *node)
{
    while (running())
        node = node->next->next->next->next;
}

static void work(int worker, void *shared)
{
    if (worker)
        chase(shared);
    while (running())
        __atomic_fetch_add(&state.hits, 1, __ATOMIC_RELAXED);
}

void scenario(void)
{
    state.node.next = &state.node;
    EXPECT_FALSE_SHARING(&state);
    run_threads(2, work, &state.node);
}
