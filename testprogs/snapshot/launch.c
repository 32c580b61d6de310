#include "crew.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static double monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void await_gate(const Crew *crew)
{
    char byte;
    while (read(crew->gate_read, &byte, 1) < 0 && errno == EINTR)
        continue;
}

unsigned crew_size(const Crew *crew)
{
    return crew->engine->config.backend_count + buffer_pool_has_reclaimer(&crew->engine->table.pool);
}

static bool is_backend(const Crew *crew, unsigned member)
{
    return member < crew->engine->config.backend_count;
}

MemberName crew_member_name(const Crew *crew, unsigned member)
{
    MemberName name = {"reclaimer"};
    if (is_backend(crew, member))
        snprintf(name.text, sizeof(name.text), "backend-%u", member);
    return name;
}

static bool run_backend(const Crew *crew, unsigned backend)
{
    Client client;
    if (!client_connect(&client, crew->engine, backend)) {
        warn("backend-%u cannot connect", backend);
        return false;
    }
    await_gate(crew);
    crew->job->run(&client, crew->job->context);
    client_disconnect(&client);
    return true;
}

bool crew_run_member(const Crew *crew, unsigned member)
{
    const BufferPool *pool = &crew->engine->table.pool;
    prctl(PR_SET_NAME, crew_member_name(crew, member).text);
    if (!is_backend(crew, member)) {
        buffer_pool_reclaim(pool);
        return true;
    }
    bool succeeded = run_backend(crew, member);
    if (buffer_pool_has_reclaimer(pool))
        buffer_pool_leave(pool);
    return succeeded;
}

void crew_open_gate(Crew *crew)
{
    crew->started = monotonic_seconds();
    close(crew->gate_write);
}

void crew_stop(const Crew *crew)
{
    atomic_store_explicit(&crew->engine->control->stop, true, memory_order_relaxed);
}

bool crew_time_left(const Crew *crew, struct timespec *left)
{
    double seconds = crew->started + crew->job->seconds - monotonic_seconds();
    if (seconds <= 0)
        return false;
    left->tv_sec = (time_t)seconds;
    left->tv_nsec = (long)((seconds - left->tv_sec) * 1e9);
    return true;
}

bool launch_backends(const Engine *engine, const Job *job, double *elapsed)
{
    int gate[2];
    if (pipe2(gate, O_CLOEXEC) != 0) {
        warn("cannot create a pipe");
        return false;
    }
    atomic_store_explicit(&engine->control->stop, false, memory_order_relaxed);
    if (buffer_pool_has_reclaimer(&engine->table.pool))
        buffer_pool_expect_users(&engine->table.pool, engine->config.backend_count);

    Crew crew = {.engine = engine, .job = job, .gate_read = gate[0], .gate_write = gate[1]};
    bool succeeded = engine->config.processes ? crew_run_processes(&crew) : crew_run_threads(&crew);
    *elapsed = monotonic_seconds() - crew.started;
    close(crew.gate_read);
    return succeeded;
}
