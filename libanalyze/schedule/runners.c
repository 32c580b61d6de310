#include "schedule/runners.h"

#include "base/map.h"
#include "base/order.h"

enum {
    /* Enough to tell when threads outnumber CPUs by far, however many those are. */
    DISPLACED_PER_CPU = 8
};

typedef struct {
    HmRunner running;
    HmRunner displaced[DISPLACED_PER_CPU];
    uint32_t switches;
} Cpu;

struct HmRunners {
    HmMap *cpus;
};

HmRunners *hm_runners_new(void)
{
    HmRunners *runners = g_new(HmRunners, 1);
    runners->cpus = hm_map_new(sizeof(Cpu), NULL);
    return runners;
}

void hm_runners_free(HmRunners *runners)
{
    hm_map_free(runners->cpus);
    g_free(runners);
}

void hm_runners_saw(HmRunners *runners, uint32_t number, HmRunner runner)
{
    Cpu *cpu = hm_map_get(runners->cpus, (HmKey){0, number});
    if (cpu->running.tid && cpu->running.tid != runner.tid)
        cpu->displaced[cpu->switches++ % DISPLACED_PER_CPU] = cpu->running;
    cpu->running = runner;
}

static int compare_runners(const void *left, const void *right)
{
    const HmRunner *a = left, *b = right;
    return HM_DESCENDING(a->seen, b->seen) ?: HM_ASCENDING(a->tid, b->tid);
}

static void add_new(GArray *list, GArray *candidates, uint64_t time, HmMap *listed)
{
    g_array_sort(candidates, compare_runners);
    for (size_t i = 0; i < candidates->len; i++) {
        const HmRunner *runner = &g_array_index(candidates, HmRunner, i);
        if (!runner->tid || runner->seen < time || hm_map_find(listed, (HmKey){0, runner->tid}))
            continue;
        hm_map_get(listed, (HmKey){0, runner->tid});
        g_array_append_vals(list, runner, 1);
    }
}

GArray *hm_runners_since(const HmRunners *runners, uint64_t time, uint32_t *on_cpus)
{
    g_autoptr(GArray) running = g_array_new(FALSE, FALSE, sizeof(HmRunner));
    g_autoptr(GArray) displaced = g_array_new(FALSE, FALSE, sizeof(HmRunner));
    for (size_t i = 0; i < hm_map_size(runners->cpus); i++) {
        const Cpu *cpu = hm_map_value(runners->cpus, i);
        g_array_append_vals(running, &cpu->running, 1);
        g_array_append_vals(displaced, cpu->displaced, MIN(cpu->switches, DISPLACED_PER_CPU));
    }
    g_autoptr(HmMap) listed = hm_map_new(1, NULL);
    GArray *list = g_array_new(FALSE, FALSE, sizeof(HmRunner));
    add_new(list, running, time, listed);
    *on_cpus = list->len;
    add_new(list, displaced, time, listed);
    return list;
}
