#include "os/descriptor_table.h"

#include <errno.h>
#include <glib.h>
#include <linux/close_range.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    STACK_SIZE = 256 << 10
};

struct HmDescriptorTable {
    pthread_t thread;
    sem_t asked, done;
    HmTableWork *work; /* NULL to end */
    void *context;
};

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) < 0)
        continue;
}

static void *serve(void *data)
{
    HmDescriptorTable *table = data;
    for (await(&table->asked); table->work; await(&table->asked)) {
        table->work(table->context);
        sem_post(&table->done);
    }
    return NULL;
}

/* Containers forbid unshare, and close_range came with Linux 5.9. */
static void part_from_others(void *cause)
{
    if (syscall(SYS_close_range, ~0U, ~0U, CLOSE_RANGE_UNSHARE) < 0 && unshare(CLONE_FILES) < 0)
        *(int *)cause = errno;
}

/* Returns 0 or an errno. Signals stay the business of the first thread. */
static int start_thread(HmDescriptorTable *table)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int cause = pthread_create(&table->thread, &attributes, serve, table);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause;
}

HmDescriptorTable *hm_descriptor_table_new(void)
{
    HmDescriptorTable *table = g_new0(HmDescriptorTable, 1);
    sem_init(&table->asked, 0, 0);
    sem_init(&table->done, 0, 0);
    int cause = start_thread(table);
    if (cause) {
        g_free(table);
    } else {
        hm_descriptor_table_call(table, part_from_others, &cause);
        if (!cause)
            return table;
        hm_descriptor_table_free(table);
    }
    errno = cause;
    return NULL;
}

void hm_descriptor_table_free(HmDescriptorTable *table)
{
    if (!table)
        return;
    table->work = NULL;
    sem_post(&table->asked);
    pthread_join(table->thread, NULL);
    g_free(table);
}

void hm_descriptor_table_call(HmDescriptorTable *table, HmTableWork *work, void *context)
{
    if (!table) {
        work(context);
        return;
    }
    table->work = work;
    table->context = context;
    sem_post(&table->asked);
    await(&table->done);
}
