#include "launch.h"
#include "options.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    EXIT_USAGE = 2
};

static void run_client(Client *client, const void *workload)
{
    workload_run(client, workload);
}

/* A rate means nothing if the engine got there by losing updates. */
static bool check_balance(const Engine *engine)
{
    Client auditor;
    if (!client_connect(&auditor, engine, 0)) {
        warn("cannot check the result");
        return false;
    }
    int64_t total = workload_total_balance(&auditor);
    client_disconnect(&auditor);

    int64_t expected = engine->config.initial_value * engine->config.row_count;
    if (total != expected)
        warnx("the accounts hold %" PRId64 " in all, not %" PRId64, total, expected);
    return total == expected;
}

/* Shows that a variant had work to do. */
static void print_variant_totals(const Engine *engine)
{
    const EngineConfig *config = &engine->config;
    Tallies *tallies = engine->tallies;
    if (config->reuses_snapshots)
        printf(", %" PRIu64 " snapshots reused", (uint64_t)tallies->reuses);
    if (config->buffer_count)
        printf(", %" PRIu64 " buffers swept", (uint64_t)engine->table.pool.strategy->hand);
    if (config->xid_lookup != LOOKUP_LINEAR)
        printf(", %" PRIu64 " xid searches, %" PRIu64 " %s", (uint64_t)tallies->searches,
               (uint64_t)tallies->indexes_built, config->xid_lookup == LOOKUP_SORT ? "sorts" : "hash tables");
}

static bool measure(const Engine *engine, const Options *options)
{
    Job job = {.run = run_client, .context = &options->workload, .seconds = options->seconds};
    double elapsed;
    if (!launch_backends(engine, &job, &elapsed))
        return false;

    uint64_t commits = 0, aborts = 0, snapshots = 0, reads = 0;
    for (unsigned backend = 0; backend < engine->config.backend_count; backend++) {
        Counters *counters = engine_counters(engine, backend);
        commits += counters->commits;
        aborts += counters->aborts;
        snapshots += counters->snapshots;
        reads += counters->reads;
    }
    if (!check_balance(engine))
        return false;

    printf("%" PRIu64 " commits, %" PRIu64 " aborts, %" PRIu64 " snapshots, %" PRIu64 " reads in %.3f s",
           commits, aborts, snapshots, reads, elapsed);
    print_variant_totals(engine);
    printf("\ntps = %.0f\n", commits / elapsed);
    return true;
}

static bool run(Options *options)
{
    Keys *keys = &options->workload.keys;
    Engine *engine = NULL;
    if (keys_init(keys, options->engine.row_count, options->zipf_exponent))
        engine = engine_create(&options->engine);

    bool succeeded = engine && measure(engine, options);
    if (engine)
        engine_destroy(engine);
    else
        warn("cannot set up the engine's memory");
    keys_clear(keys);
    return succeeded;
}

int main(int argc, char **argv)
{
    Options options;
    if (!options_parse(&options, argc, argv))
        return EXIT_USAGE;

    if (options.wants_help)
        options_print_help();
    else if (!run(&options))
        return EXIT_FAILURE;

    if (fflush(stdout) != 0) {
        warn("cannot write to standard output");
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
