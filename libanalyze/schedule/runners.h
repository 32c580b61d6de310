/* The threads behind the latest samples: the ones that a window can expect to find running. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint32_t pid, tid;
    uint64_t seen;
} HmRunner;

typedef struct HmRunners HmRunners;

HmRunners *hm_runners_new(void);
void hm_runners_free(HmRunners *runners);

/* `number` is that of the CPU. */
void hm_runners_saw(HmRunners *runners, uint32_t number, HmRunner runner);

/*
 * The HmRunners seen at or after `time`, each once. The first `on_cpus` are the last that each CPU ran, so
 * that is also how many CPUs the program has, whatever its affinity. The rest have lost theirs. Both parts
 * have the latest first. The caller frees the array.
 */
GArray *hm_runners_since(const HmRunners *runners, uint64_t time, uint32_t *on_cpus);
