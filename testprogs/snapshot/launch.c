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

bool crew_run_backend(const Crew *crew, unsigned backend)
{
    char name[32];
    snprintf(name, sizeof(name), "backend-%u", backend);
    prctl(PR_SET_NAME, name);

    Client client;
    if (!client_connect(&client, crew->engine, backend)) {
        warn("%s cannot connect", name);
        return false;
    }
    await_gate(crew);
    crew->job->run(&client, crew->job->context);
    client_disconnect(&client);
    return true;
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

    Crew crew = {.engine = engine, .job = job, .gate_read = gate[0], .gate_write = gate[1]};
    bool succeeded = engine->config.processes ? crew_run_processes(&crew) : crew_run_threads(&crew);
    *elapsed = monotonic_seconds() - crew.started;
    close(crew.gate_read);
    return succeeded;
}
