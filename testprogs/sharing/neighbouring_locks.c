/* Each thread takes only its own spinlock, and the locks lie side by side. */
#include <pthread.h>

#include "harness.h"

static struct {
    pthread_spinlock_t lock APART;
} stripes[2] ON_A_LINE;

static void work(int worker, void *shared)
{
    (void)shared;
    pthread_spin_init(&stripes[worker].lock, PTHREAD_PROCESS_PRIVATE);
    while (running()) {
        pthread_spin_lock(&stripes[worker].lock);
        pthread_spin_unlock(&stripes[worker].lock);
    }
}

void scenario(void)
{
    EXPECT_FALSE_SHARING(stripes);
    run_threads(2, work, NULL);
}
