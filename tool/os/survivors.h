/* The processes that outlive a command, such as a daemon or a helper that a script left in the background. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint32_t pid;
    uint64_t born;      /* in clock ticks since boot; tells it from a later process with its pid */
    double cpu_seconds; /* with those of the children that it has waited for */
    char name[16];
} HmSurvivor;

/* Those of the pids (uint32_t) that still run, as HmSurvivor, oldest first. */
GArray *hm_survivors_among(const GArray *pids);

/* Removes those that have exited since they were found. */
void hm_survivors_refresh(GArray *survivors);

double hm_survivors_cpu_seconds(const GArray *survivors);

/* Sentences that name them, and say how to attach to them. There must be one at least. Free the result. */
char *hm_survivors_describe(const GArray *survivors);
