#include "crew.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    pthread_t id;
    const Crew *crew;
    unsigned member;
    bool succeeded;
} Thread;

static void *thread_main(void *argument)
{
    Thread *thread = argument;
    thread->succeeded = crew_run_member(thread->crew, thread->member);
    if (!thread->succeeded)
        crew_stop(thread->crew);
    return NULL;
}

static bool start_thread(Thread *thread, const Crew *crew, unsigned member)
{
    *thread = (Thread){.crew = crew, .member = member};
    int error = pthread_create(&thread->id, NULL, thread_main, thread);
    if (error)
        warnx("cannot start %s: %s", crew_member_name(crew, member).text, strerror(error));
    return !error;
}

static void stop_at_deadline(const Crew *crew)
{
    struct timespec left;
    while (!engine_is_stopping(crew->engine) && crew_time_left(crew, &left))
        nanosleep(&left, NULL);
    crew_stop(crew);
}

bool crew_run_threads(Crew *crew)
{
    unsigned wanted = crew_size(crew);
    Thread *threads = calloc(wanted, sizeof(*threads));
    if (!threads)
        warn("cannot start the backends");

    unsigned started = 0;
    while (threads && started < wanted && start_thread(&threads[started], crew, started))
        started++;
    bool succeeded = started == wanted;
    if (!succeeded)
        crew_stop(crew);

    crew_open_gate(crew);
    if (crew->job->seconds > 0)
        stop_at_deadline(crew);
    for (unsigned i = 0; i < started; i++) {
        pthread_join(threads[i].id, NULL);
        succeeded &= threads[i].succeeded;
    }
    free(threads);
    return succeeded;
}
