/* Seeded random histories of many open transactions, checked step by step against a naive database. */
#include "random.h"
#include "variants.h"

enum {
    CLIENT_COUNT = 96,
    ROW_COUNT = 512,
    HOT_ROWS = 8,
    STEPS = 40000,
};

typedef struct {
    int64_t value;
    unsigned commits; /* that have changed it */
    bool written;     /* by the transaction whose copy this is */
} Cell;

typedef struct {
    Cell cells[ROW_COUNT];
} Copy;

/* A naive transaction copies the whole database. */
typedef struct {
    Client client;
    bool is_open, has_savepoint;
    Savepoint savepoint;
    Copy view, saved;
} Session;

typedef struct {
    Session sessions[CLIENT_COUNT];
    Copy committed;
    Random random;
    unsigned outcomes[WRITE_NO_ROOM + 1];
} History;

static unsigned pick_row(History *history)
{
    return random_below(&history->random, random_below(&history->random, 4) ? ROW_COUNT : HOT_ROWS);
}

static bool would_conflict(const History *history, const Session *writer, unsigned row)
{
    for (const Session *other = history->sessions; other < history->sessions + CLIENT_COUNT; other++) {
        if (other != writer && other->is_open && other->view.cells[row].written)
            return true;
    }
    return writer->view.cells[row].commits != history->committed.cells[row].commits;
}

static void write_row(History *history, Session *session, int64_t value)
{
    unsigned row = pick_row(history);
    WriteResult result = client_write(&session->client, row, value);
    history->outcomes[result]++;
    if (result != WRITE_NO_ROOM)
        g_assert_cmpint(result == WRITE_CONFLICT, ==, would_conflict(history, session, row));
    if (result == WRITE_DONE) {
        session->view.cells[row].value = value;
        session->view.cells[row].written = true;
    }
}

static void commit(History *history, Session *session)
{
    client_commit(&session->client);
    session->is_open = false;
    for (unsigned row = 0; row < ROW_COUNT; row++) {
        const Cell *cell = &session->view.cells[row];
        if (cell->written)
            history->committed.cells[row] = (Cell){.value = cell->value, .commits = cell->commits + 1};
    }
}

static void take_step(History *history, Session *session, int64_t number)
{
    Client *client = &session->client;
    unsigned draw = random_below(&history->random, 20);

    if (!session->is_open) {
        client_take_snapshot(client);
        session->view = history->committed;
        session->is_open = true;
        session->has_savepoint = false;
        write_row(history, session, number);
    } else if (draw < 10) {
        unsigned row = pick_row(history);
        g_assert_cmpint(client_read(client, row), ==, session->view.cells[row].value);
    } else if (draw < 14) {
        write_row(history, session, number);
    } else if (draw < 16) {
        session->savepoint = client_savepoint(client);
        session->saved = session->view;
        session->has_savepoint = true;
    } else if (draw < 17 && session->has_savepoint) {
        client_roll_back_to(client, session->savepoint);
        session->view = session->saved;
    } else if (draw < 18) {
        client_abort(client);
        session->is_open = false;
    } else {
        commit(history, session);
    }
}

static void test_history(EngineConfig config, G_GNUC_UNUSED const void *data)
{
    config.backend_count = CLIENT_COUNT;
    config.row_count = ROW_COUNT;
    config.commit_log_size = 2048;
    config.latest_completed = JUST_BEFORE_WRAP - 1000;
    Engine *engine = create_engine(config);

    static History history;
    history = (History){.random = random_stream(config.slot_layout, config.xid_lookup)};
    for (unsigned i = 0; i < CLIENT_COUNT; i++)
        g_assert_true(client_connect(&history.sessions[i].client, engine, i));
    for (unsigned step = 1; step <= STEPS; step++)
        take_step(&history, &history.sessions[random_below(&history.random, CLIENT_COUNT)], step);
    for (unsigned i = 0; i < CLIENT_COUNT; i++)
        client_disconnect(&history.sessions[i].client);

    /* More writes than there are versions, and more xids than the log holds, so both were cleaned up. */
    g_assert_cmpuint(history.outcomes[WRITE_DONE], >, ROW_COUNT * VERSIONS_PER_ROW);
    g_assert_cmpuint(engine->xids.range->next - config.latest_completed, >, 2 * config.commit_log_size);
    g_assert_cmpuint(history.outcomes[WRITE_NO_ROOM], <, history.outcomes[WRITE_DONE] / 10);
    g_assert_cmpuint(history.outcomes[WRITE_CONFLICT], >, 0);
    g_assert_cmpint(engine->tallies->indexes_built > 0, ==, config.xid_lookup != LOOKUP_LINEAR);
    engine_destroy(engine);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_for_each_variant("agrees-with-a-naive-database", test_history, NULL);
    return g_test_run();
}
