#include "workload.h"

#include "random.h"

#include <sched.h>

enum {
    LARGEST_TRANSFER = 100
};

/* A prepared statement takes one snapshot to bind its parameters and another to execute. */
static void look_up(Client *client, unsigned row)
{
    client_take_snapshot(client);
    client_release_snapshot(client);

    client_take_snapshot(client);
    client_read(client, row);
    client_release_snapshot(client);

    client_commit(client);
}

static bool add(Client *client, unsigned row, int64_t amount)
{
    return client_write(client, row, client_read(client, row) + amount) == WRITE_DONE;
}

static bool try_transfer(Client *client, unsigned from, unsigned to, int64_t amount)
{
    client_take_snapshot(client);
    if (!add(client, from, -amount) || !add(client, to, amount)) {
        client_abort(client);
        return false;
    }
    client_commit(client);
    return true;
}

static void transfer(Client *client, Random *random)
{
    unsigned rows = client->engine->table.row_count;
    unsigned from = random_below(random, rows);
    unsigned to = (from + 1 + random_below(random, rows - 1)) % rows;
    int64_t amount = 1 + random_below(random, LARGEST_TRANSFER);

    /* Whoever is in the way may be waiting for this CPU. */
    while (!try_transfer(client, from, to, amount) && !engine_is_stopping(client->engine))
        sched_yield();
}

/* Shared out in advance, since a common countdown would be one more contended line. */
static uint64_t quota_of(const Client *client, const Workload *workload)
{
    if (workload->transactions == 0)
        return UINT64_MAX;
    unsigned clients = client->engine->config.backend_count;
    return workload->transactions / clients + (client->backend < workload->transactions % clients);
}

void workload_run(Client *client, const Workload *workload)
{
    const Engine *engine = client->engine;
    unsigned write_percent = workload->write_percent;
    Random random = random_stream(workload->seed, client->backend);

    for (uint64_t left = quota_of(client, workload); left > 0 && !engine_is_stopping(engine); left--) {
        if (random_below(&random, 100) < write_percent)
            transfer(client, &random);
        else
            look_up(client, random_below(&random, engine->table.row_count));
    }
}

int64_t workload_total_balance(Client *client)
{
    int64_t total = 0;

    client_take_snapshot(client);
    for (unsigned row = 0; row < client->engine->table.row_count; row++)
        total += client_read(client, row);
    client_commit(client);
    return total;
}
