/* Programs whose order is forced, so that their transfers can be counted on paper. */
#include <hitmap/layout.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

#ifndef STRIDE
#define STRIDE 12
#endif

typedef struct {
    volatile int xid, xmin;
    char rest[STRIDE - 8];
} Slot;

typedef struct {
    volatile long words[8];
} ON_A_LINE Line;

enum {
    SLOTS = 100,
    READERS = 3,
};

static Line line;
static Slot slots[SLOTS] ON_A_LINE;
static struct {
    pthread_barrier_t barrier;
} ON_A_LINE gate;

HITMAP_LAYOUT(Slot, xid, xmin);
HITMAP_GLOBAL(slots, Slot);

/* In each round the threads act one after another. */
static void take_turns(pthread_barrier_t *barrier, long me, long count, void act(long, long))
{
    for (long round = 1; round <= given.number; round++)
        for (long turn = 0; turn < count; turn++) {
            if (turn == me)
                act(me, round);
            pthread_barrier_wait(barrier);
        }
}

#define IN_TURNS(name, count)                                                                                \
    static void name##_act(long me, long round);                                                             \
    static void name##_work(long me)                                                                         \
    {                                                                                                        \
        take_turns(&gate.barrier, me, count, name##_act);                                                    \
    }                                                                                                        \
    static void name(void)                                                                                   \
    {                                                                                                        \
        pthread_barrier_init(&gate.barrier, NULL, count);                                                    \
        in_threads(count, name##_work);                                                                      \
    }                                                                                                        \
    static void name##_act(__attribute__((unused)) long me, __attribute__((unused)) long round)

IN_TURNS(own_words, 2)
{
    line.words[me] = round;
}

IN_TURNS(one_word, 2)
{
    line.words[0] = 2 * round + me;
}

IN_TURNS(increments, 2)
{
    line.words[me]++;
}

IN_TURNS(readers, 1 + READERS)
{
    if (me == 0)
        line.words[0] = round;
    else
        (void)line.words[0];
}

/* The reader pulls the line for a word that nobody writes, and then goes on to the one that changed. */
IN_TURNS(late_use, 2)
{
    if (me == 0) {
        line.words[0] = round;
    } else {
        (void)line.words[1];
        (void)line.words[0];
    }
}

IN_TURNS(silent, 2)
{
    if (me == 0)
        line.words[0] = 0;
    else
        (void)line.words[1];
}

IN_TURNS(copies, 2)
{
    const long source[] = {round, round};
    if (me == 0)
        memset((void *)&line.words[0], (int)round, 16);
    else
        memcpy((void *)&line.words[4], source, sizeof source);
}

IN_TURNS(scan, 2)
{
    for (int i = 0; me == 1 && i < SLOTS; i++) {
        (void)slots[i].xmin;
        (void)slots[i].xid;
    }
    if (me == 0)
        slots[7].xmin = (int)round;
}

static void change_all_slots(long round)
{
    for (int i = 0; i < SLOTS; i++)
        slots[i].xmin = (int)round;
}

IN_TURNS(changing_slots, 2)
{
    if (me == 0)
        change_all_slots(round);
    for (int i = 0; me == 1 && i < SLOTS; i++)
        (void)slots[i].xmin;
}

/* An atomic update waits for the loads before it. */
IN_TURNS(fenced_slots, 2)
{
    if (me == 0)
        change_all_slots(round);
    for (int i = 0; me == 1 && i < SLOTS; i++)
        __atomic_fetch_add(&line.words[0], slots[i].xmin, __ATOMIC_SEQ_CST);
}

/* The reader turns round at every step, so no more than two loads go in one direction. */
IN_TURNS(shuffled_slots, 2)
{
    if (me == 0)
        change_all_slots(round);
    for (int i = 0; me == 1 && i < SLOTS; i++)
        (void)slots[i ^ 1].xmin;
}

static Line *shared_line;

static void write_shared(long me, long round)
{
    shared_line->words[me] = round;
    line.words[me] = round;
}

static void forked(void)
{
    shared_line = mmap(NULL, 2 * sizeof(Line), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    HITMAP_REGION("shared_line", Line, shared_line, 1);
    pthread_barrier_t *barrier = (pthread_barrier_t *)(shared_line + 1);
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(barrier, &attributes, 2);
    for (long me = 0; me < 2; me++)
        if (fork() == 0) {
            take_turns(barrier, me, 2, write_shared);
            _exit(0);
        }
    while (wait(NULL) > 0)
        continue;
}

static void write_own_word(__attribute__((unused)) long me)
{
    line.words[given.number % 8] = given.number;
}

static void one_after_another(void)
{
    for (; given.number > 0; given.number--)
        in_threads(1, write_own_word);
}

static void crash(void)
{
    own_words();
    *(volatile int *)(given.number - given.number % 4096) = 1;
}

int main(int argc, char **argv)
{
    static const Case cases[] = {
        CASE(own_words),      CASE(one_word), CASE(increments), CASE(readers),           CASE(late_use),
        CASE(silent),         CASE(copies),   CASE(scan),       CASE(changing_slots),    CASE(fenced_slots),
        CASE(shuffled_slots), CASE(forked),   CASE(crash),      CASE(one_after_another), {0}};
    return run_case(cases, argc, argv);
}
