/* A ring for each CPU, into which the events of every followed thread write. */
#pragma once

#include "sources/perf/perf.h"

typedef struct {
    int cpu;
    int fd; /* an idle event on this process, so that the ring outlives every followed thread */
    HmRing ring;
} HmCpuRing;

/* HmCpuRing, for those of so many CPUs that are online; as large as this user may lock, within reason. */
GArray *hm_cpu_rings_open(int cpu_count, GError **error);
