/* False sharing in memory that only --heap can name. CASE picks one. */
#include <err.h>
#include <hitmap/layout.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

typedef struct {
    long id;
    long hits, misses;
} Stats;
HITMAP_LAYOUT(Stats, id, hits, misses);

#define APART_FROM_CALLER __attribute__((noinline))

/* Each is its own instruction, with the field's offset from a register that points to the struct. */
static APART_FROM_CALLER void tally(Stats *stats, int worker)
{
    while (running() && worker == 0)
        __atomic_fetch_add(&stats->hits, 1, __ATOMIC_RELAXED);
    while (running() && worker == 1)
        __atomic_fetch_add(&stats->misses, 1, __ATOMIC_RELAXED);
}

static void share_fields(int worker, void *shared)
{
    tally(shared, worker);
}

static void share_elements(int worker, void *shared)
{
    tally((Stats *)shared + worker, 0);
}

static void share_one_field(int worker, void *shared)
{
    (void)worker;
    tally(shared, 0);
}

static APART_FROM_CALLER Stats *make_stats(void)
{
    Stats *stats = must(aligned_alloc(LINE, 8 * sizeof *stats)); /* the site's line */
    stats->id = 1;
    return stats;
}

static APART_FROM_CALLER Stats *make_first(void)
{
    Stats *stats = must(malloc(sizeof *stats));
    stats->id = 1;
    return stats;
}

static APART_FROM_CALLER Stats *make_second(void)
{
    Stats *stats = must(malloc(sizeof *stats));
    stats->id = 2;
    return stats;
}

static void fields(void)
{
    Stats *stats = make_stats();
    expect("false", stats);
    run_threads(2, share_fields, stats);
}

static void elements(void)
{
    Stats *stats = make_stats();
    expect("false", stats);
    run_threads(2, share_elements, stats);
}

/* One address holds a truly shared object, and then a falsely shared one from another site. */
static void two_lives(void)
{
    Stats *stats = make_first();
    while ((size_t)stats % LINE > LINE - sizeof *stats)
        stats = make_first();
    run_threads(2, share_one_field, stats);
    free(stats);
    run_threads(2, share_fields, make_second());
}

/* As a daemon does: the block is allocated before the fork, and shared after it. */
static void inherited(void)
{
    Stats *stats = make_stats();
    expect("false", stats);
    if (fork() == 0) {
        run_threads(2, share_fields, stats);
        _exit(0);
    }
    free(stats);
    wait(NULL);
}

static __thread Stats own_stats ON_A_LINE;

static void *lend_stack(void *unused)
{
    pthread_setname_np(pthread_self(), "lender");
    Stats stats ON_A_LINE = {0};
    expect("false", &stats);
    run_threads(2, share_fields, &stats);
    return unused;
}

static void *borrow(void *stats)
{
    tally(stats, 1);
    return NULL;
}

/* The owner reaches its variable through the thread pointer, and the other thread by its address. */
static void *lend_variable(void *unused)
{
    pthread_setname_np(pthread_self(), "lender");
    expect("false", &own_stats);
    start_timer();
    pthread_t borrower;
    pthread_create(&borrower, NULL, borrow, &own_stats);
    while (running())
        __atomic_fetch_add(&own_stats.hits, 1, __ATOMIC_RELAXED);
    pthread_join(borrower, NULL);
    return unused;
}

static void in_a_thread(void *(*routine)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, routine, NULL);
    pthread_join(thread, NULL);
}

void scenario(void)
{
    const char *name = getenv("CASE") ?: "fields";
    if (strcmp(name, "fields") == 0)
        fields();
    else if (strcmp(name, "elements") == 0)
        elements();
    else if (strcmp(name, "two_lives") == 0)
        two_lives();
    else if (strcmp(name, "inherited") == 0)
        inherited();
    else if (strcmp(name, "stack") == 0 || strcmp(name, "thread_local") == 0)
        in_a_thread(*name == 's' ? lend_stack : lend_variable);
    else
        errx(2, "no case is called %s", name);
}
