/* Runs one client on each backend, as threads or as processes, and waits for them all. */
#pragma once

#include "client.h"

typedef struct {
    void (*run)(Client *client, const void *context);
    const void *context;
    double seconds; /* when engine_is_stopping() turns true; 0 for never */
} Job;

/*
 * Gives the seconds from the common start to the last backend's end. On failure it prints one line, leaves no
 * backend running, and the engine is fit only to be destroyed.
 */
bool launch_backends(const Engine *engine, const Job *job, double *elapsed);
