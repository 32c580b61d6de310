/* Why the kernel refuses perf_event_open, and the least change that would make it agree. */
#pragma once

#include "record/source.h"

typedef struct {
    int cause;           /* errno */
    int paranoid;        /* kernel.perf_event_paranoid, or HM_PARANOID_ABSENT */
    bool seccomp_filter; /* this process runs under one */
} HmRefusal;

enum {
    HM_PARANOID_ABSENT = -100
};

/* For a call that has just failed with `cause`. */
HmRefusal hm_refusal_here(int cause);

/* One line. The caller frees it. */
char *hm_refusal_explain(const HmRefusal *refusal);

/* Tries the kind of event that recording needs, on this process. */
bool hm_check_perf_is_allowed(HmTrial *trial);
