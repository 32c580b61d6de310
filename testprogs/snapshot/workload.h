/* What clients do: look up one account, or move money between two. */
#pragma once

#include "client.h"
#include "keys.h"

typedef struct {
    double write_percent;
    Keys keys;
    bool savepoints;       /* a transfer's second write is a subtransaction */
    bool round_trips;      /* a transfer gives up the CPU between its writes, as if waiting for its client */
    uint64_t transactions; /* commits over all clients; 0 to run until stopped */
    uint64_t seed;
} Workload;

/* Runs this client's share. The table needs at least two rows. */
void workload_run(Client *client, const Workload *workload);

/* The sum of all rows in one snapshot. No workload changes it. */
int64_t workload_total_balance(Client *client);
