#include "variants.h"

#include "random.h"

#include <sys/mman.h>

typedef enum {
    LAYOUT,
    POOL,
    LOOKUP,
    OLD_SNAPSHOT,
    OFFSET,
    GROWN,
    IDLE,
    ONE_CLEAR,
    REUSE,
    COUNTERS,
    LOCK,
    PROCESSES,
    AXIS_COUNT
} Axis;

enum {
    MOST_CHOICES = 6,
    CANDIDATES = 200,
    A_DAY = 86400000,
};

/* In the order of the engine's enums. A variant's name joins those that are not empty. */
static const char *const choices[AXIS_COUNT][MOST_CHOICES + 1] = {
    [LAYOUT] = {"packed", "align16", "line64", "line128", "merged", "dense"},
    [POOL] = {"", "clock", "hand", "reclaimer"},
    [LOOKUP] = {"", "sort", "hash"},
    [OLD_SNAPSHOT] = {"", "threshold", "fastpath"},
    [OFFSET] = {"", "offset"},
    [GROWN] = {"", "848"},
    [IDLE] = {"", "idle"},
    [ONE_CLEAR] = {"", "oneclear"},
    [REUSE] = {"", "reuse"},
    [COUNTERS] = {"", "padded"},
    [LOCK] = {"", "spinlock"},
    [PROCESSES] = {"threads", "processes"},
};

typedef struct {
    unsigned choice[AXIS_COUNT];
} Variant;

typedef bool Coverage[AXIS_COUNT][MOST_CHOICES][AXIS_COUNT][MOST_CHOICES];

static EngineConfig config_of(Variant variant)
{
    const unsigned *choice = variant.choice;
    return (EngineConfig){
        .slot_layout = choice[LAYOUT],
        .buffer_count = choice[POOL] ? 2 : 0,
        .eviction = choice[POOL] ? choice[POOL] - 1 : 0,
        .xid_lookup = choice[LOOKUP],
        .old_snapshot = choice[OLD_SNAPSHOT],
        .old_snapshot_milliseconds = A_DAY,
        .slot_offset = choice[OFFSET] ? 60 : 0,
        .grown_backends = choice[GROWN],
        .idle_count = choice[IDLE] ? 5 : 0,
        .skips_redundant_clear = choice[ONE_CLEAR],
        .reuses_snapshots = choice[REUSE],
        .counter_layout = choice[COUNTERS],
        .lock_kind = choice[LOCK],
        .processes = choice[PROCESSES],
    };
}

static unsigned choice_count(Axis axis)
{
    return g_strv_length((char **)choices[axis]);
}

static unsigned count_new_pairs(Coverage covered, Variant variant, bool covers_them)
{
    unsigned count = 0;
    for (Axis one = 0; one < AXIS_COUNT; one++) {
        for (Axis other = 0; other < one; other++) {
            bool *pair = &covered[one][variant.choice[one]][other][variant.choice[other]];
            count += !*pair;
            *pair |= covers_them;
        }
    }
    return count;
}

/* Greedily, until any two choices have met in some variant. */
static GArray *cover_all_pairs(void)
{
    unsigned uncovered = 0;
    for (Axis one = 0; one < AXIS_COUNT; one++) {
        for (Axis other = 0; other < one; other++)
            uncovered += choice_count(one) * choice_count(other);
    }

    GArray *variants = g_array_new(FALSE, FALSE, sizeof(Variant));
    Random random = random_stream(1, 0);
    Coverage covered = {0};
    while (uncovered > 0) {
        Variant best = {0}, candidate;
        for (unsigned i = 0; i < CANDIDATES; i++) {
            for (Axis axis = 0; axis < AXIS_COUNT; axis++)
                candidate.choice[axis] = random_below(&random, choice_count(axis));
            if (count_new_pairs(covered, candidate, false) > count_new_pairs(covered, best, false))
                best = candidate;
        }
        unsigned gained = count_new_pairs(covered, best, true);
        if (gained)
            g_array_append_val(variants, best);
        uncovered -= gained;
    }
    return variants;
}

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
    g_autoptr(GArray) variants = cover_all_pairs();
    for (size_t i = 0; i < variants->len; i++) {
        Variant variant = g_array_index(variants, Variant, i);
        g_autoptr(GString) path = g_string_new(NULL);
        g_string_printf(path, "/%s", name);
        for (Axis axis = 0; axis < AXIS_COUNT; axis++) {
            const char *word = choices[axis][variant.choice[axis]];
            if (*word)
                g_string_append_printf(path, "%c%s", axis == LAYOUT ? '/' : '-', word);
        }
        Case test_case = {test, config_of(variant), data};
        g_test_add_data_func_full(path->str, g_memdup2(&test_case, sizeof(test_case)), run_case, g_free);
    }
}

Engine *create_engine(EngineConfig config)
{
    config.commit_log_size = config.commit_log_size ?: 1024;
    config.latest_completed = config.latest_completed ?: XID_INITIAL_LOAD;
    Engine *engine = engine_create(&config);
    g_assert_nonnull(engine);
    return engine;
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
