#include "client.h"

bool client_connect(Client *client, const Engine *engine, unsigned backend)
{
    size_t most_running = engine->config.backend_count * MAX_XIDS_PER_BACKEND;
    *client = (Client){.engine = engine, .backend = backend, .counters = engine_counters(engine, backend)};
    if (!snapshot_init(&client->snapshot, engine->config.xid_lookup, most_running))
        return false;
    proc_array_set_connected(&engine->procs, backend, true);
    return true;
}

void client_disconnect(Client *client)
{
    Tallies *tallies = client->engine->tallies;
    tallies->searches += client->snapshot.tally.searches;
    tallies->indexes_built += client->snapshot.tally.indexes_built;
    tallies->reuses += client->snapshot.tally.reuses;

    proc_array_set_connected(&client->engine->procs, client->backend, false);
    snapshot_clear(&client->snapshot);
}

/* NULL when the threshold is off. */
static const OldSnapshots *old_snapshots_of(const Client *client)
{
    const OldSnapshots *old = &client->engine->old_snapshots;
    return old->mode == OLD_SNAPSHOT_OFF ? NULL : old;
}

void client_take_snapshot(Client *client)
{
    proc_array_take_snapshot(&client->engine->procs, client->backend, &client->snapshot);
    client->holds_snapshot = true;
    client->too_old = false;
    if (old_snapshots_of(client))
        old_snapshots_note(old_snapshots_of(client), client->snapshot.xmin);
    counter_increment(&client->counters->snapshots);
}

void client_release_snapshot(Client *client)
{
    proc_array_clear_xmin(&client->engine->procs, client->backend);
    client->holds_snapshot = false;
}

static View view_of(Client *client)
{
    return (View){
        .snapshot = &client->snapshot, .own_xids = client->xids, .own_xid_count = client->xid_count};
}

int64_t client_read(Client *client, unsigned row)
{
    View view = view_of(client);
    int64_t value = table_read(&client->engine->table, row, &view);
    if (old_snapshots_of(client))
        client->too_old |= old_snapshots_abandoned(old_snapshots_of(client), client->snapshot.xmin);
    counter_increment(&client->counters->reads);
    return value;
}

static bool open_xid(Client *client)
{
    if (client->xid_count == MAX_XIDS_PER_BACKEND)
        return false;
    Xid xid = xid_generator_assign(&client->engine->xids, client->backend, client->snapshot.horizon);
    if (xid == XID_NONE)
        return false;
    client->xids[client->xid_count++] = xid;
    client->last_xid_is_open = true;
    return true;
}

static WriteResult try_write(Client *client, unsigned row, Xid version_horizon, int64_t value)
{
    if (!client->last_xid_is_open && !open_xid(client))
        return WRITE_NO_ROOM;
    View view = view_of(client);
    return table_write(&client->engine->table, row, &view, version_horizon, value);
}

WriteResult client_write(Client *client, unsigned row, int64_t value)
{
    const ProcArray *procs = &client->engine->procs;
    WriteResult result = try_write(client, row, client->snapshot.horizon, value);
    if (result == WRITE_NO_ROOM && proc_array_horizon_lags(procs)) {
        client->snapshot.horizon = proc_array_find_horizon(procs);
        result = try_write(client, row, client->snapshot.horizon, value);
    }
    if (result == WRITE_NO_ROOM && old_snapshots_of(client))
        result = try_write(client, row, old_snapshots_abandon(old_snapshots_of(client)), value);
    return result;
}

/* An xid that was rolled back stays aborted, whatever becomes of its transaction. */
static void log_outcome_since(Client *client, Savepoint savepoint, XidStatus outcome)
{
    const CommitLog *log = &client->engine->log;
    for (unsigned i = savepoint; i < client->xid_count; i++) {
        if (commit_log_get(log, client->xids[i]) == XID_IN_PROGRESS)
            commit_log_set(log, client->xids[i], outcome);
    }
    client->last_xid_is_open = false;
}

Savepoint client_savepoint(Client *client)
{
    client->last_xid_is_open = false;
    return client->xid_count;
}

void client_roll_back_to(Client *client, Savepoint savepoint)
{
    log_outcome_since(client, savepoint, XID_ABORTED);
}

static void end_transaction(Client *client, XidStatus outcome)
{
    const ProcArray *procs = &client->engine->procs;
    bool held_snapshot = client->holds_snapshot;
    client->holds_snapshot = false;
    if (client->xid_count == 0) {
        /* PostgreSQL stored zero over zero here, which takes the line all the same. */
        if (held_snapshot || !client->engine->config.skips_redundant_clear)
            proc_array_clear_xmin(procs, client->backend);
        return;
    }
    log_outcome_since(client, 0, outcome);
    proc_array_end_transaction(procs, client->backend, client->xids[client->xid_count - 1]);
    client->xid_count = 0;
}

void client_commit(Client *client)
{
    end_transaction(client, XID_COMMITTED);
    counter_increment(&client->counters->commits);
}

void client_abort(Client *client)
{
    end_transaction(client, XID_ABORTED);
    counter_increment(&client->counters->aborts);
}
