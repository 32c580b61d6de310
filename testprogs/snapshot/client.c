#include "client.h"

#include <stdlib.h>

bool client_connect(Client *client, const Engine *engine, unsigned backend)
{
    size_t most_running = engine->config.backend_count * MAX_XIDS_PER_BACKEND;
    *client = (Client){
        .engine = engine,
        .backend = backend,
        .counters = engine_counters(engine, backend),
        .snapshot.running = aligned_alloc(ISOLATION, isolated_size(most_running * sizeof(Xid))),
    };
    if (!client->snapshot.running)
        return false;
    proc_array_set_connected(&engine->procs, backend, true);
    return true;
}

void client_disconnect(Client *client)
{
    proc_array_set_connected(&client->engine->procs, client->backend, false);
    free(client->snapshot.running);
}

void client_take_snapshot(Client *client)
{
    proc_array_take_snapshot(&client->engine->procs, client->backend, &client->snapshot);
    counter_increment(&client->counters->snapshots);
}

void client_release_snapshot(Client *client)
{
    proc_array_clear_xmin(&client->engine->procs, client->backend);
}

static View view_of(const Client *client)
{
    return (View){
        .snapshot = &client->snapshot, .own_xids = client->xids, .own_xid_count = client->xid_count};
}

int64_t client_read(Client *client, unsigned row)
{
    View view = view_of(client);
    int64_t value = table_read(&client->engine->table, row, &view);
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

WriteResult client_write(Client *client, unsigned row, int64_t value)
{
    if (!client->last_xid_is_open && !open_xid(client))
        return WRITE_NO_ROOM;
    View view = view_of(client);
    return table_write(&client->engine->table, row, &view, value);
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
    if (client->xid_count == 0) {
        /* Often zero already. PostgreSQL made the same redundant store, and it takes the line all the same.
         */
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
