/* False sharing where the watch source can hardly see it. The first argument chooses, and the second is a
 * count. */
#include <stdatomic.h>
#include <unistd.h>

#include "cases.h"

static atomic_long counters[512] ON_A_LINE;

static void warm_up(long index)
{
    (void)index;
    for (volatile long i = 0; i < 30000000; i++)
        ;
}

static void count_briefly(long index)
{
    for (int i = 0; i < 10000; i++)
        counters[index]++;
}

static void short_threads(void)
{
    in_threads(2, warm_up);
    for (long round = 0; round < given.number; round++)
        in_threads(2, count_briefly);
}

static void count_for_ever(long index)
{
    for (;;)
        counters[index]++;
}

static void *exit_later(void *unused)
{
    sleep(1);
    _exit(0);
    return unused;
}

static void crowd(void)
{
    pthread_t timer;
    if (pthread_create(&timer, NULL, exit_later, NULL) != 0)
        errx(3, "the timer was refused");
    in_threads(400, count_for_ever);
}

int main(int argc, char **argv)
{
    return run_case((const Case[]){CASE(short_threads), CASE(crowd), {0}}, argc, argv);
}
