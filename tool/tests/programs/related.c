/* Lines with several busy fields, which may or may not belong together. */
#include <hitmap/layout.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>

#include "cases.h"

enum {
    STEPS = 2000,
    SLOTS = 8,
    PAGE = 4096,
};

typedef struct {
    atomic_long first, second, third, fourth;
} ON_A_LINE Words;

typedef struct {
    pthread_mutex_t mutex;
    atomic_int flag;
    volatile int capacity, put, taken, count;
} ON_A_LINE Buffer;

typedef struct {
    atomic_long value;
} Slot;

static Words words;
static Buffer buffer = {.mutex = PTHREAD_MUTEX_INITIALIZER, .capacity = 16};
static Slot slots[SLOTS] ON_A_LINE;

HITMAP_LAYOUT(Words, first, second, third, fourth);
HITMAP_LAYOUT(Buffer, mutex, flag, capacity, put, taken, count);
HITMAP_LAYOUT(Slot, value);
HITMAP_GLOBAL(words, Words);
HITMAP_GLOBAL(buffer, Buffer);
HITMAP_GLOBAL(slots, Slot);

#define IN_THREADS(name, count)                                                                              \
    static void name##_step(long me, long step);                                                             \
    static void name##_work(long me)                                                                         \
    {                                                                                                        \
        for (long step = 1; step <= STEPS; step++)                                                           \
            name##_step(me, step);                                                                           \
    }                                                                                                        \
    static void name(void)                                                                                   \
    {                                                                                                        \
        in_threads((count) ?: 2, name##_work);                                                               \
    }                                                                                                        \
    static void name##_step(__attribute__((unused)) long me, __attribute__((unused)) long step)

IN_THREADS(two_teams, given.number)
{
    atomic_fetch_add(me % 2 ? &words.first : &words.second, 1);
}

/* The statistic goes with each team's field, and must not tie the two to each other. */
IN_THREADS(two_teams_and_a_statistic, given.number)
{
    two_teams_step(me, step);
    if (step % 50 == 0)
        words.third++;
}

/* The same threads use both, but never in one operation. */
IN_THREADS(either_field, given.number)
{
    uint64_t mixed = (step * 64 + me) * 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9;
    two_teams_step((long)(mixed >> 63), step);
}

IN_THREADS(a_word_each, 4)
{
    atomic_fetch_add(me == 0   ? &words.first
                     : me == 1 ? &words.second
                     : me == 2 ? &words.third
                               : &words.fourth,
                     1);
}

/* The counter is reset now and then, which must not make it a lock. */
IN_THREADS(setting_and_counter, 2)
{
    words.first++;
    for (int i = 0; i < given.number; i++)
        (void)atomic_load(&words.second);
    if (step % 100 == 0)
        words.first = 0;
}

IN_THREADS(setting_and_failing_swap, 2)
{
    __sync_val_compare_and_swap((long *)&words.first, 1, 2);
    for (int i = 0; i < given.number; i++)
        (void)atomic_load(&words.second);
}

IN_THREADS(cursors, 2)
{
    atomic_long *own = me ? &words.first : &words.second, *other = me ? &words.second : &words.first;
    while (step - *other > (me ? 64 : 0))
        continue;
    *own = step;
}

/* The reader follows the writer through the slots, and wants every one. */
IN_THREADS(passed_slots, 2)
{
    cursors_step(me, step);
    for (int i = 0; i < SLOTS; i++)
        if (me)
            slots[i].value = step;
        else
            (void)atomic_load(&slots[i].value);
}

/* Each side looks at the other's cursor only when it must. */
IN_THREADS(cached_cursors, 2)
{
    static _Thread_local long known;
    atomic_long *own = me ? &words.first : &words.second, *other = me ? &words.second : &words.first;
    while (step - known > 200)
        known = *other;
    *own = step;
}

static void use_buffer(long me)
{
    if (me == 0 && buffer.count < buffer.capacity)
        buffer.put++, buffer.count++;
    else if (me != 0 && buffer.count > 0)
        buffer.taken++, buffer.count--;
}

IN_THREADS(under_a_mutex, given.number)
{
    pthread_mutex_lock(&buffer.mutex);
    use_buffer(me);
    pthread_mutex_unlock(&buffer.mutex);
}

IN_THREADS(under_a_spinlock, given.number)
{
    while (atomic_exchange(&buffer.flag, 1))
        continue;
    use_buffer(me);
    buffer.flag = 0;
}

/* The first word of the condition variable lies on the mutex's line. */
static struct {
    pthread_mutex_t mutex;
    volatile long count;
    pthread_cond_t filled;
} ON_A_LINE inbox = {.mutex = PTHREAD_MUTEX_INITIALIZER, .filled = PTHREAD_COND_INITIALIZER};

IN_THREADS(with_a_condition, given.number)
{
    pthread_mutex_lock(&inbox.mutex);
    while (me % 2 && !inbox.count)
        pthread_cond_wait(&inbox.filled, &inbox.mutex);
    inbox.count += me % 2 ? -1 : 1;
    pthread_mutex_unlock(&inbox.mutex);
    if (me % 2 == 0)
        pthread_cond_signal(&inbox.filled);
}

IN_THREADS(beside_a_mutex, 4)
{
    if (me % 2) {
        buffer.flag++;
        return;
    }
    under_a_mutex_step(me, step);
}

static void count_and_total(long me)
{
    for (long step = 1; step <= 4 * STEPS / given.number; step++) {
        atomic_fetch_add(me ? &words.first : &words.second, 1);
        if (step % 100 == 0)
            words.third++;
    }
}

static void in_rounds(void)
{
    for (long round = 0; round < given.number; round++)
        in_threads(2, count_and_total);
}

/* Each thread counts in its slot, and the first sums them all once in so many steps. */
IN_THREADS(summed_slots, SLOTS)
{
    slots[me].value++;
    for (int i = 0; me == 0 && step % given.number == 0 && i < SLOTS; i++)
        (void)atomic_load(&slots[i].value);
}

/* Each thread reads every slot for each store to its own. */
IN_THREADS(scanned_slots, SLOTS)
{
    slots[me].value = step;
    for (int i = 0; i < SLOTS; i++)
        (void)atomic_load(&slots[i].value);
}

static struct {
    pthread_barrier_t barrier;
} ON_A_LINE gate;

static void write_then_read(long me)
{
    for (int phase = 0; phase < 5; phase++) {
        for (int i = 0; i < (me ? STEPS : 40 * STEPS); i++)
            if (me)
                words.first = i;
            else
                (void)atomic_load(&words.second);
        pthread_barrier_wait(&gate.barrier);
        for (int i = 0; i < 200 * STEPS; i++)
            (void)atomic_load(&words.third);
        pthread_barrier_wait(&gate.barrier);
    }
}

static void quiet_phases(void)
{
    pthread_barrier_init(&gate.barrier, NULL, 2);
    in_threads(2, write_then_read);
}

static _Alignas(PAGE) volatile char page[PAGE];

/* The threads take turns at one address. With a number, each maps it anew first. */
static void take_the_page(long me)
{
    for (long turn = 0; turn < 100; turn++) {
        if (turn % 2 == me && given.number &&
            mmap((void *)page, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                 0) == MAP_FAILED)
            err(1, "cannot map the page");
        if (turn % 2 == me)
            page[0] = 1;
        pthread_barrier_wait(&gate.barrier);
    }
}

static void one_address(void)
{
    pthread_barrier_init(&gate.barrier, NULL, 2);
    in_threads(2, take_the_page);
}

int main(int argc, char **argv)
{
    static const Case cases[] = {CASE(two_teams),
                                 CASE(two_teams_and_a_statistic),
                                 CASE(either_field),
                                 CASE(a_word_each),
                                 CASE(setting_and_counter),
                                 CASE(setting_and_failing_swap),
                                 CASE(cursors),
                                 CASE(passed_slots),
                                 CASE(cached_cursors),
                                 CASE(under_a_mutex),
                                 CASE(under_a_spinlock),
                                 CASE(with_a_condition),
                                 CASE(beside_a_mutex),
                                 CASE(in_rounds),
                                 CASE(summed_slots),
                                 CASE(scanned_slots),
                                 CASE(quiet_phases),
                                 CASE(one_address),
                                 {0}};
    return run_case(cases, argc, argv);
}
