/* Ways to wait. A case that ends prints the total, which is right only if its locks really exclude. */
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/msg.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

enum {
    THREADS = 4
};

static struct {
    volatile long value;
} ON_A_LINE total;

static pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER, second_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spinlocks[2];
static pthread_barrier_t barrier;
static sem_t semaphore;
static atomic_int flag;
static volatile int plain_flag;
static int ends[2];

#define WITH(name, enter, leave)                                                                             \
    static void name##_work(__attribute__((unused)) long me)                                                 \
    {                                                                                                        \
        for (long i = 0; i < given.number; i++) {                                                            \
            enter;                                                                                           \
            total.value++;                                                                                   \
            leave;                                                                                           \
        }                                                                                                    \
    }                                                                                                        \
    static void name(void)                                                                                   \
    {                                                                                                        \
        in_threads(THREADS, name##_work);                                                                    \
    }

static void await_turn(long me)
{
    pthread_mutex_lock(&first_lock);
    while (total.value % THREADS != me)
        pthread_cond_wait(&changed, &first_lock);
}

static void pass_turn(void)
{
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&first_lock);
}

static void read_then_write(void)
{
    pthread_rwlock_rdlock(&table_lock);
    if (total.value < 0)
        abort();
    pthread_rwlock_unlock(&table_lock);
    pthread_rwlock_wrlock(&table_lock);
}

static void pass_barriers(long count)
{
    while (count-- > 0)
        pthread_barrier_wait(&barrier);
}

static void lock_in_assembly(void)
{
    for (int held = 1; held;) // NOLINT(bugprone-infinite-loop): the exchange changes it
        __asm__ volatile("xchg %0, %1" : "+r"(held), "+m"(plain_flag) : : "memory");
}

static void take_token(void)
{
    char token;
    if (read(ends[0], &token, 1) != 1)
        abort();
}

static void give_token(void)
{
    if (write(ends[1], "", 1) != 1)
        abort();
}

// clang-format off
WITH(mutex, pthread_mutex_lock(&first_lock), pthread_mutex_unlock(&first_lock))
WITH(condition, await_turn(me), pass_turn())
WITH(rwlock, read_then_write(), pthread_rwlock_unlock(&table_lock))
WITH(barriers, pass_barriers(me), pass_barriers(THREADS - me))
WITH(spinlock, pthread_spin_lock(spinlocks), pthread_spin_unlock(spinlocks))
WITH(semaphores, sem_wait(&semaphore), sem_post(&semaphore))
WITH(c11_spin, while (atomic_exchange(&flag, 1)), atomic_store(&flag, 0))
WITH(builtin_spin, while (!__sync_bool_compare_and_swap(&plain_flag, 0, 1)), __sync_lock_release(&plain_flag))
WITH(volatile_spin, while (plain_flag != me), plain_flag = (int)(me + 1) % THREADS)
WITH(assembly_spin, lock_in_assembly(), plain_flag = 0)
WITH(sleeping, while (plain_flag != me) usleep(50), plain_flag = (int)(me + 1) % THREADS)
WITH(polling, while (plain_flag != me) poll(NULL, 0, 1), plain_flag = (int)(me + 1) % THREADS)
WITH(pipes, take_token(), give_token())
// clang-format on

/* The model has no order of its own for System V queues. */
static void use_queue(long me)
{
    struct {
        long type;
        char text;
    } message = {1, 0};
    for (long i = 0; me && i < THREADS * given.number; i++)
        total.value++;
    if (me ? msgsnd(ends[0], &message, 1, 0) < 0 : msgrcv(ends[0], &message, 1, 0, 0) < 0)
        err(1, "queue");
}

static void unknown_call(void)
{
    ends[0] = msgget(IPC_PRIVATE, 0600);
    in_threads(2, use_queue);
    msgctl(ends[0], IPC_RMID, NULL);
}

static void *read_input(void *unused)
{
    getchar();
    return unused;
}

static void reader_left_behind(void)
{
    pthread_t reader;
    pthread_create(&reader, NULL, read_input, NULL);
    mutex();
}

static void other_programs(void)
{
    FILE *child = popen("sleep 0.5; echo 1", "r"); // NOLINT(cert-env33-c)
    if (!child || fgetc(child) != '1' || pclose(child) != 0)
        abort();
    mutex();
}

static void post(int number)
{
    (void)number;
    sem_post(&semaphore);
}

static void woken_by_signal(void)
{
    signal(SIGUSR1, post);
    sem_wait(&semaphore);
    puts("waiting");
    fflush(stdout);
    while (sem_wait(&semaphore) != 0)
        continue;
    mutex();
}

static void tell(int number)
{
    plain_flag = number;
    pthread_cond_signal(&changed); // NOLINT(bugprone-signal-handler): real programs do it
}

static void told_by_signal(void)
{
    signal(SIGUSR1, tell);
    puts("waiting");
    fflush(stdout);
    pthread_mutex_lock(&second_lock);
    while (!plain_flag)
        pthread_cond_wait(&changed, &second_lock);
    mutex();
}

static void count_in(long me)
{
    (void)me;
    __atomic_fetch_add(&total.value, 1, __ATOMIC_RELAXED);
    pthread_barrier_wait(&barrier);
}

static void crowd(void)
{
    pthread_barrier_init(&barrier, NULL, given.number);
    in_threads(given.number, count_in);
}

static void cross_mutexes(long me)
{
    if (me == 2)
        for (;;)
            usleep(1000);
    pthread_mutex_lock(me ? &first_lock : &second_lock);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(me ? &second_lock : &first_lock);
}

static void cross_spinlocks(long me)
{
    pthread_spin_lock(&spinlocks[me]);
    pthread_barrier_wait(&barrier);
    pthread_spin_lock(&spinlocks[!me]);
}

static void crossed_mutexes(void)
{
    pthread_barrier_init(&barrier, NULL, 2);
    in_threads(2 + given.number, cross_mutexes);
}

static void crossed_spinlocks(void)
{
    pthread_barrier_init(&barrier, NULL, 2);
    in_threads(2, cross_spinlocks);
}

static void lost_wakeup(void)
{
    total.value = -1;
    in_threads(2, await_turn);
}

int main(int argc, char **argv)
{
    static const Case cases[] = {CASE(mutex),
                                 CASE(condition),
                                 CASE(rwlock),
                                 CASE(barriers),
                                 CASE(spinlock),
                                 CASE(semaphores),
                                 CASE(c11_spin),
                                 CASE(builtin_spin),
                                 CASE(volatile_spin),
                                 CASE(assembly_spin),
                                 CASE(sleeping),
                                 CASE(polling),
                                 CASE(pipes),
                                 CASE(unknown_call),
                                 CASE(reader_left_behind),
                                 CASE(other_programs),
                                 CASE(woken_by_signal),
                                 CASE(told_by_signal),
                                 CASE(crowd),
                                 CASE(crossed_mutexes),
                                 CASE(crossed_spinlocks),
                                 CASE(lost_wakeup),
                                 {0}};
    pthread_spin_init(&spinlocks[0], 0);
    pthread_spin_init(&spinlocks[1], 0);
    pthread_barrier_init(&barrier, NULL, THREADS);
    sem_init(&semaphore, 0, 1);
    if (pipe(ends) < 0)
        err(1, "pipe");
    give_token();
    run_case(cases, argc, argv);
    printf("total %ld\n", total.value);
    return 0;
}
