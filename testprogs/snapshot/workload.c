#include "workload.h"

#include <math.h>
#include <sched.h>

enum {
    LARGEST_TRANSFER = 100,
    DRAWS_PER_PERCENT = 10000,
};

static bool finish(Client *client, bool succeeded)
{
    succeeded = succeeded && !client->too_old;
    if (succeeded)
        client_commit(client);
    else
        client_abort(client);
    return succeeded;
}

/* A prepared statement takes one snapshot to bind its parameters and another to execute. */
static bool try_look_up(Client *client, unsigned row)
{
    client_take_snapshot(client);
    client_release_snapshot(client);

    client_take_snapshot(client);
    client_read(client, row);
    client_release_snapshot(client);

    return finish(client, true);
}

static void look_up(Client *client, unsigned row)
{
    while (!try_look_up(client, row))
        continue;
}

static bool add(Client *client, unsigned row, int64_t amount)
{
    int64_t balance = client_read(client, row);
    return !client->too_old && client_write(client, row, balance + amount) == WRITE_DONE;
}

static bool try_transfer(Client *client, const Workload *workload, unsigned from, unsigned to, int64_t amount)
{
    client_take_snapshot(client);
    if (!add(client, from, -amount))
        return finish(client, false);
    if (workload->round_trips)
        sched_yield();
    if (workload->savepoints)
        client_savepoint(client);
    return finish(client, add(client, to, amount));
}

static void transfer(Client *client, const Workload *workload, Random *random)
{
    unsigned from = keys_pick(&workload->keys, random);
    unsigned to = keys_pick_other(&workload->keys, random, from);
    int64_t amount = 1 + random_below(random, LARGEST_TRANSFER);

    /* In row order, or two transfers that pause halfway could refuse each other for ever. */
    if (workload->round_trips && from > to) {
        unsigned lower = to;
        to = from;
        from = lower;
        amount = -amount;
    }
    /* Whoever is in the way may be waiting for this CPU. */
    while (!try_transfer(client, workload, from, to, amount) && !engine_is_stopping(client->engine))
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
    Workload own = *workload; /* a copy, away from lines that others write */
    uint32_t write_draws = lround(own.write_percent * DRAWS_PER_PERCENT);
    Random random = random_stream(workload->seed, client->backend);

    for (uint64_t left = quota_of(client, workload); left > 0 && !engine_is_stopping(engine); left--) {
        if (random_below(&random, 100 * DRAWS_PER_PERCENT) < write_draws)
            transfer(client, &own, &random);
        else
            look_up(client, keys_pick(&own.keys, &random));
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
