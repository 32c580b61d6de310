#include "variants.h"

#include <sys/mman.h>

static const struct {
    const char *name;
    EngineConfig config;
} variants[] = {
    {"packed-threads", {.slot_layout = SLOTS_PACKED}},
    {"packed-processes", {.slot_layout = SLOTS_PACKED, .processes = true}},
    {"line64-threads", {.slot_layout = SLOTS_LINE64, .counter_layout = COUNTERS_PADDED}},
    {"line64-processes", {.slot_layout = SLOTS_LINE64, .counter_layout = COUNTERS_PADDED, .processes = true}},
};

typedef struct {
    VariantTest *test;
    EngineConfig config;
    const void *data;
} Case;

static void run_case(const void *data)
{
    const Case *test_case = data;
    test_case->test(test_case->config, test_case->data);
}

void add_for_each_variant(const char *name, VariantTest *test, const void *data)
{
    for (size_t i = 0; i < G_N_ELEMENTS(variants); i++) {
        g_autofree char *path = g_strdup_printf("/%s/%s", name, variants[i].name);
        Case test_case = {test, variants[i].config, data};
        g_test_add_data_func_full(path, g_memdup2(&test_case, sizeof(test_case)), run_case, g_free);
    }
}

void run_backends(const Engine *engine, void (*run)(Client *, const void *), const void *context)
{
    double elapsed;
    g_assert_true(launch_backends(engine, &(Job){.run = run, .context = context}, &elapsed));
}

void *allocate_shared(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    g_assert_true(memory != MAP_FAILED);
    return memory;
}
