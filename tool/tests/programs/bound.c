/* Two workers fight over tallies, which are reached in the way that BINDING names. */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef UNTABLED
#define HITMAP_DISABLE
#endif
#include <hitmap/layout.h>

#include "tallies.h"

typedef struct {
    int count;
    Tally *items;
} Table;

Tally tallies[2] ON_A_LINE;
Tally *pointed;
static Table *table;

HITMAP_LAYOUT(Tally, id, hits);
HITMAP_LAYOUT(Table, count, items);
HITMAP_GLOBAL(tallies, Tally);
HITMAP_POINTER(pointed, Tally, 2);
HITMAP_POINTER(table, Table, 1);
HITMAP_POINTER(table->items, Tally, table->count);
HITMAP_NAME(pointed, 1, "SecondTally");

static Tally *map_tallies(int sharing)
{
    return must(mmap(NULL, LINE, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0));
}

static void hit_one_tally(int worker, void *shared)
{
    (void)worker;
    hit_own_tally(0, shared);
}

static void hit_under_odd_name(int worker, void *shared)
{
    pthread_setname_np(pthread_self(), "\033[2J\n\xff\"\\");
    hit_own_tally(worker, shared);
}

/* The same memory under two names and then under none, shared falsely, truly and falsely. */
static void reuse(void)
{
    Tally *memory = map_tallies(MAP_PRIVATE);
    HITMAP_REGION("first", Tally, memory, 2);
    run_threads(2, hit_own_tally, memory);
    HITMAP_REGION_END(memory);
    HITMAP_REGION("second", Tally, memory, 2);
    run_threads(2, hit_one_tally, memory);
    HITMAP_REGION_END(memory);
    run_threads(2, hit_own_tally, memory);
}

void scenario(void)
{
    const char *binding = getenv("BINDING") ?: "global";
    if (strcmp(binding, "global") == 0) {
        run_threads(2, hit_own_tally, tallies);
    } else if (strcmp(binding, "odd-names") == 0) {
        run_threads(2, hit_under_odd_name, tallies);
    } else if (strcmp(binding, "pointer") == 0) {
        run_threads(2, hit_own_tally, pointed = map_tallies(MAP_PRIVATE));
    } else if (strcmp(binding, "path") == 0) {
        table = must(malloc(sizeof *table));
        *table = (Table){2, map_tallies(MAP_SHARED)};
        run_processes(2, hit_own_tally, table->items);
    } else if (strcmp(binding, "region") == 0) {
        Tally *memory = map_tallies(MAP_SHARED);
        HITMAP_REGION("region", Tally, memory, 2);
        expect("false", memory);
        run_processes(2, hit_own_tally, memory);
    } else if (strcmp(binding, "reuse") == 0) {
        reuse();
    } else if (strcmp(binding, "moved") == 0) {
        run_threads(2, hit_own_tally, must(mremap(map_tallies(MAP_PRIVATE), LINE, 1 << 24, MREMAP_MAYMOVE)));
    } else {
        void *library = dlopen(binding, RTLD_NOW);
        if (!library)
            errx(1, "%s", dlerror());
        run_threads(2, (Work *)dlsym(library, "plugin_work"), NULL);
    }
}
