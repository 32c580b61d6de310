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

    printf("%" PRIu64 " commits, %" PRIu64 " aborts, %" PRIu64 " snapshots, %" PRIu64 " reads in %.3f s\n",
           commits, aborts, snapshots, reads, elapsed);
    printf("tps = %.0f\n", commits / elapsed);
    return true;
}

static bool run(const Options *options)
{
    Engine *engine = engine_create(&options->engine);
    if (!engine) {
        warn("cannot set up the engine's memory");
        return false;
    }
    bool succeeded = measure(engine, options);
    engine_destroy(engine);
    return succeeded;
}

int main(int argc, char **argv)
{
    Options options;
    if (!options_parse(&options, argc, argv))
        return EXIT_USAGE;

    if (options.wants_help)
        fputs(options_help, stdout);
    else if (!run(&options))
        return EXIT_FAILURE;

    if (fflush(stdout) != 0) {
        warn("cannot write to standard output");
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
