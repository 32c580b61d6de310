/*
 * A backend's private state, and the transactions that it runs under snapshot isolation. A transaction starts
 * with client_take_snapshot() and ends with client_commit() or client_abort().
 */
#pragma once

#include "engine.h"

typedef struct {
    _Alignas(ISOLATION) const Engine *engine;
    unsigned backend;
    Counters *counters;
    Snapshot snapshot;
    bool holds_snapshot;
    bool too_old; /* a read since the last snapshot may be wrong; the transaction has to abort */
    Xid xids[MAX_XIDS_PER_BACKEND]; /* the transaction's own, then its subtransactions' */
    unsigned xid_count;
    bool last_xid_is_open; /* false after a savepoint, so that later writes can be undone on their own */
} Client;

typedef unsigned Savepoint;

/* Sets errno on failure. */
bool client_connect(Client *client, const Engine *engine, unsigned backend);
void client_disconnect(Client *client);

void client_take_snapshot(Client *client);

/* Only before the first write. The transaction may then take another. */
void client_release_snapshot(Client *client);

int64_t client_read(Client *client, unsigned row);

/* Never waits for another transaction. A refused write changes no row. */
WriteResult client_write(Client *client, unsigned row, int64_t value);

Savepoint client_savepoint(Client *client);
void client_roll_back_to(Client *client, Savepoint savepoint);

void client_commit(Client *client);
void client_abort(Client *client);
