/* The threads behind the latest samples: the ones that a window can expect to find running. */
#pragma once

#include <stdint.h>

enum {
    HM_MAX_RUNNERS = 64
};

typedef struct {
    uint32_t pid, tid;
    uint64_t seen;
} HmRunner;

typedef struct {
    uint32_t cpus; /* of the machine */
    uint32_t count;
    HmRunner items[HM_MAX_RUNNERS]; /* latest first */
} HmRunners;

void hm_runners_saw(HmRunners *runners, uint32_t pid, uint32_t tid, uint64_t now);

/* How many of them were seen at or after `time`. */
uint32_t hm_runners_since(const HmRunners *runners, uint64_t time);
