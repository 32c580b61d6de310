/* A whole check: from the paths of rules and of a baseline to the results. */
#pragma once

#include "rules/baseline.h"

typedef struct {
    char *const *rules;   /* paths, or NULL */
    const char *baseline; /* a path, or NULL */
    uint32_t line_size;   /* 0 for the usual one, or the baseline's own */
    bool accept;          /* the baseline is about to be replaced, so it may be missing or damaged */
} HmCheckOptions;

/* The result may have mistakes. Unless `baseline` is NULL, it gets the one that was read, to be freed. */
HmCheck *hm_check_run(const HmSubject *subject, const HmCheckOptions *options, HmBaseline **baseline,
                      GError **error);

/* "FILE:LINE: what is wrong". The caller frees it. */
char *hm_check_mistake_text(const HmCheck *check, guint index);
