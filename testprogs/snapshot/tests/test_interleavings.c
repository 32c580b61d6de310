/* Snapshot isolation, one fixed interleaving at a time. Each step runs on its own backend. */
#include "variants.h"

enum {
    A,
    B,
    C,
    BACKEND_COUNT
};
enum {
    X,
    Y,
    FIRST_SPARE_ROW,
    ROW_COUNT = 64
};
enum {
    INITIAL = 100,
    LOG_SIZE = 32
};

typedef enum {
    END_OF_SCRIPT,
    BEGIN,
    RELEASE_SNAPSHOT,
    READS,
    WRITES,
    CONFLICTS,
    FINDS_NO_ROOM,
    SAVEPOINT,
    ROLL_BACK,
    COMMIT,
    ABORT,
    MAY_SPEND_AN_XID, /* tries a write and aborts; the wrap skips an xid, which moves the limit by one */
    INCREMENTS,       /* the row, `value` times, in a transaction each */
    INCREMENTS_EACH,  /* of `value` spare rows, in a transaction each */
} Action;

typedef struct {
    unsigned backend;
    Action action;
    unsigned row;
    int64_t value;
} Step;

typedef struct {
    const char *name;
    Step steps[32];
} Script;

#define DO(who, what)                                                                                        \
    {                                                                                                        \
        .backend = (who), .action = (what)                                                                   \
    }

/* clang-format off */
static const Script scripts[] = {
    {"no-dirty-read", {
        DO(A, BEGIN), {A, WRITES, X, 1},
        DO(B, BEGIN), {B, READS, X, INITIAL},
    }},
    {"repeatable-read", {
        DO(A, BEGIN), {A, READS, X, INITIAL},
        DO(B, BEGIN), {B, WRITES, X, 1}, {B, WRITES, Y, 2}, DO(B, COMMIT),
        {A, READS, X, INITIAL}, {A, READS, Y, INITIAL}, DO(A, COMMIT),
        DO(A, BEGIN), {A, READS, X, 1}, {A, READS, Y, 2},
    }},
    {"own-writes-are-visible", {
        DO(A, BEGIN), {A, WRITES, X, 1}, {A, READS, X, 1}, {A, WRITES, X, 2}, {A, READS, X, 2}, DO(A, COMMIT),
        DO(B, BEGIN), {B, READS, X, 2},
    }},
    {"aborted-writes-are-invisible-and-block-nobody", {
        DO(B, BEGIN),
        DO(A, BEGIN), {A, WRITES, X, 1}, DO(A, ABORT),
        DO(A, BEGIN), {A, READS, X, INITIAL},
        {B, READS, X, INITIAL}, {B, WRITES, X, 2}, DO(B, COMMIT),
        DO(C, BEGIN), {C, READS, X, 2},
    }},
    {"lost-update-is-refused", {
        DO(A, BEGIN), DO(B, BEGIN),
        {A, WRITES, X, 1}, {B, CONFLICTS, X, 2},
        DO(A, COMMIT), {B, CONFLICTS, X, 2}, DO(B, ABORT),
        DO(B, BEGIN), {B, READS, X, 1}, {B, WRITES, X, 2},
    }},
    /* B's commit lifts C's xmax above A's xid, so only the list of running xids hides A. */
    {"snapshot-older-than-a-commit", {
        DO(A, BEGIN), {A, WRITES, X, 1},
        {B, INCREMENTS, Y, 1},
        DO(C, BEGIN), DO(A, COMMIT),
        {C, READS, X, INITIAL}, {C, READS, Y, INITIAL + 1}, {C, CONFLICTS, X, 2},
    }},
    /* Across the wrap, A's turn comes when the low half of the next xid is zero. */
    {"running-xid-is-seen-at-the-wrap", {
        {B, INCREMENTS, Y, 1},
        DO(A, BEGIN), {A, WRITES, X, 1},
        {B, INCREMENTS, Y, 1},
        DO(C, BEGIN), DO(A, COMMIT), {C, READS, X, INITIAL},
    }},
    {"write-skew-is-allowed", {
        DO(A, BEGIN), DO(B, BEGIN),
        {A, READS, Y, INITIAL}, {B, READS, X, INITIAL},
        {A, WRITES, X, 0}, {B, WRITES, Y, 0},
        DO(A, COMMIT), DO(B, COMMIT),
        DO(C, BEGIN), {C, READS, X, 0}, {C, READS, Y, 0},
    }},
    {"old-snapshot-keeps-its-version", {
        DO(A, BEGIN),
        {B, INCREMENTS, X, VERSIONS_PER_ROW - 1},
        DO(B, BEGIN), {B, FINDS_NO_ROOM, X, 0}, DO(B, ABORT),
        {A, READS, X, INITIAL}, DO(A, RELEASE_SNAPSHOT),
        {B, INCREMENTS, X, 100},
        DO(A, BEGIN), {A, READS, X, INITIAL + VERSIONS_PER_ROW - 1 + 100},
    }},
    {"old-snapshot-holds-back-the-commit-log", {
        DO(A, BEGIN),
        {B, INCREMENTS_EACH, FIRST_SPARE_ROW, LOG_SIZE - 1},
        {B, MAY_SPEND_AN_XID, Y, 0},
        DO(B, BEGIN), {B, FINDS_NO_ROOM, X, 0}, DO(B, ABORT),
        {A, READS, FIRST_SPARE_ROW, INITIAL}, DO(A, COMMIT),
        {B, INCREMENTS, X, 1},
    }},
    /* Nobody reads X or Y until their writers' entries have passed to other transactions. */
    {"outcomes-outlive-the-commit-log", {
        DO(A, BEGIN), {A, WRITES, X, 1}, DO(A, ABORT),
        DO(A, BEGIN), {A, WRITES, Y, 2}, DO(A, COMMIT),
        {B, INCREMENTS, FIRST_SPARE_ROW, 3 * LOG_SIZE},
        DO(C, BEGIN), {C, READS, X, INITIAL}, {C, READS, Y, 2},
    }},
    {"savepoint-undoes-only-later-writes", {
        DO(A, BEGIN), {A, WRITES, X, 1},
        DO(A, SAVEPOINT), {A, WRITES, X, 2}, {A, WRITES, Y, 2}, {A, READS, X, 2},
        DO(A, ROLL_BACK), {A, READS, X, 1}, DO(A, COMMIT),
        DO(B, BEGIN), {B, READS, X, 1}, {B, READS, Y, INITIAL},
    }},
    {"subtransaction-commits-with-its-parent", {
        DO(A, BEGIN), {A, WRITES, X, 1}, DO(A, SAVEPOINT), {A, WRITES, Y, 2},
        {B, INCREMENTS, FIRST_SPARE_ROW, 1},
        DO(C, BEGIN), DO(A, COMMIT),
        {C, READS, X, INITIAL}, {C, READS, Y, INITIAL},
        DO(B, BEGIN), {B, READS, X, 1}, {B, READS, Y, 2},
    }},
};
/* clang-format on */

static void increment(Client *client, unsigned row)
{
    client_take_snapshot(client);
    g_assert_cmpint(client_write(client, row, client_read(client, row) + 1), ==, WRITE_DONE);
    client_commit(client);
}

static void perform(Client *client, const Step *step, Savepoint *savepoint)
{
    switch (step->action) {
    case BEGIN:
        client_take_snapshot(client);
        break;
    case RELEASE_SNAPSHOT:
        client_release_snapshot(client);
        break;
    case READS:
        g_assert_cmpint(client_read(client, step->row), ==, step->value);
        break;
    case WRITES:
        g_assert_cmpint(client_write(client, step->row, step->value), ==, WRITE_DONE);
        break;
    case CONFLICTS:
        g_assert_cmpint(client_write(client, step->row, step->value), ==, WRITE_CONFLICT);
        break;
    case FINDS_NO_ROOM:
        g_assert_cmpint(client_write(client, step->row, step->value), ==, WRITE_NO_ROOM);
        break;
    case SAVEPOINT:
        *savepoint = client_savepoint(client);
        break;
    case ROLL_BACK:
        client_roll_back_to(client, *savepoint);
        break;
    case COMMIT:
        client_commit(client);
        break;
    case ABORT:
        client_abort(client);
        break;
    case MAY_SPEND_AN_XID:
        client_take_snapshot(client);
        client_write(client, step->row, step->value);
        client_abort(client);
        break;
    case INCREMENTS:
        for (int i = 0; i < step->value; i++)
            increment(client, step->row);
        break;
    case INCREMENTS_EACH:
        for (int i = 0; i < step->value; i++)
            increment(client, step->row + i);
        break;
    case END_OF_SCRIPT:
        g_assert_not_reached();
    }
}

typedef struct {
    const Step *steps;
    unsigned step_count;
    atomic_uint *steps_done;
} Play;

static void await_step(const Play *play, unsigned step)
{
    while (atomic_load(play->steps_done) < step)
        g_usleep(50);
}

static void play_own_steps(Client *client, const void *context)
{
    const Play *play = context;
    Savepoint savepoint = 0;

    for (unsigned i = 0; i < play->step_count; i++) {
        if (play->steps[i].backend != client->backend)
            continue;
        await_step(play, i);
        perform(client, &play->steps[i], &savepoint);
        atomic_fetch_add(play->steps_done, 1);
    }
    /* Disconnecting early would end a transaction that the script leaves open. */
    await_step(play, play->step_count);
}

static void play_script(const EngineConfig *config, const Script *script)
{
    Play play = {.steps = script->steps, .steps_done = allocate_shared(sizeof(atomic_uint))};
    while (script->steps[play.step_count].action != END_OF_SCRIPT)
        play.step_count++;

    Engine *engine = create_engine(*config);
    run_backends(engine, play_own_steps, &play);
    g_assert_cmpuint(atomic_load(play.steps_done), ==, play.step_count);
    engine_destroy(engine);
}

static void test_script(EngineConfig config, const void *script)
{
    config.backend_count = BACKEND_COUNT;
    config.row_count = ROW_COUNT;
    config.initial_value = INITIAL;
    config.commit_log_size = LOG_SIZE;

    config.latest_completed = XID_INITIAL_LOAD;
    play_script(&config, script);
    config.latest_completed = JUST_BEFORE_WRAP;
    play_script(&config, script);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++)
        add_for_each_variant(scripts[i].name, test_script, &scripts[i]);
    return g_test_run();
}
