/* What each source's evidence is. Whatever reads a profile asks this, and never compares the source's name.
 */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *name;       /* "watch" */
    const char *evidence;   /* "observed", "measured" or "modelled" */
    const char *share_of;   /* "cpu_time", "hitm" or "transfers" */
    const char *whole;      /* the same, for people: "user CPU time" */
    const char *count_unit; /* of reads and writes: "traps", "samples" or "accesses" */
    /* What it knows. The profile has 0 for the rest, which must never be shown as a count. */
    bool knows_time;      /* clock samples, windows and traps */
    bool knows_hitm;      /* each `hitm`, and the totals' loads and stores */
    bool knows_transfers; /* the lines' false and true transfers */
} HmSource;

extern const HmSource hm_source_watch, hm_source_pmu, hm_source_model;
