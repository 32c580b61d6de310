/* Invariants under free-running backends, more of them than a small machine has cores. */
#include "random.h"
#include "variants.h"

#include <sched.h>

enum {
    BACKEND_COUNT = 6,
    ROUNDS = 4000,
    INITIAL = 1000,
};

/* So few rows, buffers and log entries that conflicts, eviction and reuse happen all the time. */
static Engine *create_cramped_engine(EngineConfig config)
{
    config.backend_count = BACKEND_COUNT;
    config.row_count = 3 * ROWS_PER_PAGE;
    config.initial_value = INITIAL;
    config.commit_log_size = 64;
    config.latest_completed = JUST_BEFORE_WRAP - ROUNDS;
    return create_engine(config);
}

/* Forces overlap even on one core. It is rare because on a busy machine a yield can cost a time slice. */
static void sometimes_yield(Random *random)
{
    if (random_below(random, 256) == 0)
        sched_yield();
}

static void audit(Client *client, Random *random)
{
    unsigned rows = client->engine->table.row_count;
    int64_t total = 0;

    client_take_snapshot(client);
    for (unsigned row = 0; row < rows; row++) {
        total += client_read(client, row);
        if (row == rows / 2)
            sometimes_yield(random);
    }
    client_commit(client);
    if (!client->too_old)
        g_assert_cmpint(total, ==, rows * INITIAL);
}

static bool add(Client *client, unsigned row, int64_t amount)
{
    int64_t balance = client_read(client, row);
    return !client->too_old && client_write(client, row, balance + amount) == WRITE_DONE;
}

/* Half a transfer, a write that is rolled back, then the other half in a subtransaction. */
static bool try_transfer(Client *client, Random *random)
{
    unsigned rows = client->engine->table.row_count;
    if (!add(client, random_below(random, rows), -7))
        return false;
    sometimes_yield(random);

    Savepoint savepoint = client_savepoint(client);
    add(client, random_below(random, rows), 1000000);
    client_roll_back_to(client, savepoint);

    bool changes_its_mind = random_below(random, 8) == 0;
    return !changes_its_mind && add(client, random_below(random, rows), 7);
}

static void transfer_and_audit(Client *client, G_GNUC_UNUSED const void *context)
{
    Random random = random_stream(1, client->backend);

    for (unsigned round = 0; round < ROUNDS; round++) {
        client_take_snapshot(client);
        if (try_transfer(client, &random))
            client_commit(client);
        else
            client_abort(client);
        audit(client, &random);
    }
}

static void test_transfers_keep_the_total(EngineConfig config, G_GNUC_UNUSED const void *data)
{
    /* Short enough for a backend that loses its CPU to be given up on. */
    config.old_snapshot_milliseconds = 1;
    Engine *engine = create_cramped_engine(config);
    run_backends(engine, transfer_and_audit, NULL);

    uint64_t commits = 0;
    for (unsigned backend = 0; backend < BACKEND_COUNT; backend++)
        commits += engine_counters(engine, backend)->commits;
    uint64_t audits = BACKEND_COUNT * ROUNDS;
    g_assert_cmpuint(commits, >, audits);
    engine_destroy(engine);
}

static void increment_one_row(Client *client, G_GNUC_UNUSED const void *context)
{
    Random random = random_stream(2, client->backend);

    for (unsigned committed = 0; committed < ROUNDS;) {
        client_take_snapshot(client);
        int64_t value = client_read(client, 0);
        sometimes_yield(&random);
        if (client_write(client, 0, value + 1) == WRITE_DONE) {
            client_commit(client);
            committed++;
        } else {
            client_abort(client);
            g_usleep(20);
        }
    }
}

static void test_no_increment_is_lost(EngineConfig config, G_GNUC_UNUSED const void *data)
{
    Engine *engine = create_cramped_engine(config);
    run_backends(engine, increment_one_row, NULL);

    Client client;
    g_assert_true(client_connect(&client, engine, 0));
    client_take_snapshot(&client);
    g_assert_cmpint(client_read(&client, 0), ==, INITIAL + BACKEND_COUNT * ROUNDS);
    g_assert_cmpuint(client.snapshot.xmax, >, UINT32_MAX);
    client_commit(&client);
    client_disconnect(&client);
    engine_destroy(engine);
}

typedef struct {
    RwLock lock;
    unsigned first, second; /* equal whenever no writer holds the lock */
    atomic_uint readers_inside;
} Guarded;

/* Holders that yield make the others outlast their spin and sleep. */
static void contend_for_lock(Client *client, const void *context)
{
    Guarded *guarded = (Guarded *)context;
    Lock lock = {&guarded->lock, client->engine->config.lock_kind};
    Random random = random_stream(3, client->backend);

    for (unsigned round = 0; round < ROUNDS; round++) {
        rwlock_acquire_exclusive(lock);
        guarded->first++;
        sometimes_yield(&random);
        guarded->second++;
        rwlock_release_exclusive(lock);

        rwlock_acquire_shared(lock);
        unsigned first = guarded->first;
        sometimes_yield(&random);
        g_assert_cmpuint(guarded->second, ==, first);
        rwlock_release_shared(lock);
    }
}

/* Ends only if every backend can hold the lock at once. */
static void meet_inside_lock(Client *client, const void *context)
{
    Guarded *guarded = (Guarded *)context;
    Lock lock = {&guarded->lock, client->engine->config.lock_kind};

    rwlock_acquire_shared(lock);
    atomic_fetch_add(&guarded->readers_inside, 1);
    while (atomic_load(&guarded->readers_inside) < BACKEND_COUNT)
        g_usleep(50);
    rwlock_release_shared(lock);
}

static void test_lock_excludes_all_but_readers(EngineConfig config, G_GNUC_UNUSED const void *data)
{
    Engine *engine = create_cramped_engine(config);
    Guarded *guarded = allocate_shared(sizeof(*guarded));
    g_assert_true(rwlock_init(&guarded->lock));

    run_backends(engine, contend_for_lock, guarded);
    g_assert_cmpuint(guarded->second, ==, BACKEND_COUNT * ROUNDS);
    run_backends(engine, meet_inside_lock, guarded);
    g_assert_cmpuint(guarded->readers_inside, ==, BACKEND_COUNT);
    engine_destroy(engine);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_for_each_variant("lock-excludes-all-but-readers", test_lock_excludes_all_but_readers, NULL);
    add_for_each_variant("transfers-keep-the-total", test_transfers_keep_the_total, NULL);
    add_for_each_variant("no-increment-is-lost", test_no_increment_is_lost, NULL);
    return g_test_run();
}
