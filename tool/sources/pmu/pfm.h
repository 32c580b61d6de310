/* Events by their libpfm4 names. Its headers clash with the kernel's, so they stay in one file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t type;
    uint64_t config[3]; /* config, config1 and config2 of perf_event_attr */
} HmEventCode;

/* Returns NULL, or libpfm4's words on why it cannot encode that event for this CPU. */
const char *hm_pfm_encode(const char *name, HmEventCode *code);
