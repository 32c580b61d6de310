/* The program as a user runs it. SNAPSHOT_ENGINE holds its path. */
#include <glib.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static GStrv command_with(const char *arguments)
{
    g_autofree char *joined = g_strconcat("engine ", arguments, NULL);
    GStrv argv = g_strsplit(joined, " ", -1);
    g_free(argv[0]);
    argv[0] = g_strdup(g_getenv("SNAPSHOT_ENGINE"));
    g_assert_nonnull(argv[0]);
    return argv;
}

static void assert_matches(const char *text, const char *pattern)
{
    if (!g_regex_match_simple(pattern, text, G_REGEX_DOLLAR_ENDONLY, 0))
        g_error("'%s' does not match '%s'", text, pattern);
}

static void assert_run(const char *arguments, int exit_status, const char *out_pattern,
                       const char *err_pattern)
{
    g_auto(GStrv) argv = command_with(arguments);
    g_autofree char *out = NULL;
    g_autofree char *err = NULL;
    int status;

    g_assert_true(g_spawn_sync(NULL, argv, NULL, 0, NULL, NULL, &out, &err, &status, NULL));
    assert_matches(err, err_pattern);
    assert_matches(out, out_pattern);
    g_assert_true(WIFEXITED(status));
    g_assert_cmpint(WEXITSTATUS(status), ==, exit_status);
}

static void test_every_combination_commits_what_was_asked(void)
{
    const char *layouts[] = {
        "--layout packed",
        "--layout align16 --redundant-clear off --lock spinlock",
        "--layout line64 --counters padded --old-snapshot on --old-snapshot-ms 1",
        "--layout line128 --idle 100 --buffers 3 --eviction reclaimer",
        "--layout merged --backend-size 848 --keys zipfian --xid-lookup sort",
        "--layout dense --slot-offset 60 --buffers 100 --old-snapshot fast",
    };
    const char *workloads[] = {"ro", "rw", "mixed"};

    for (size_t layout = 0; layout < G_N_ELEMENTS(layouts); layout++) {
        for (size_t workload = 0; workload < G_N_ELEMENTS(workloads); workload++) {
            for (int processes = 0; processes <= 1; processes++) {
                g_autofree char *arguments =
                    g_strdup_printf("%s --workload %s --clients 7 --transactions 10000 --seed 5%s",
                                    layouts[layout], workloads[workload], processes ? " --processes" : "");
                assert_run(arguments, 0, "^10000 commits, .*\ntps = [0-9]+\n$", "^$");
            }
        }
    }
}

static void test_workloads_differ(void)
{
    assert_run("--clients 1 --transactions 1000", 0, " 2000 snapshots, 1000 reads", "^$");
    assert_run("--clients 1 --transactions 1000 --workload rw", 0, " 1000 snapshots, 2000 reads", "^$");
    assert_run("--clients 1 --transactions 1000 --workload mixed", 0, " 1(0[7-9]|1[0-2])[0-9] reads", "^$");
}

static void test_any_share_of_writes(void)
{
    assert_run("--clients 1 --transactions 10000 --write-percent 37.5", 0, " 13[6-8][0-9]{2} reads", "^$");
}

static void test_flags_reach_the_engine(void)
{
    assert_run("--clients 1 --transactions 100 --layout dense", 0, " 199 snapshots reused", "^$");
    assert_run("--clients 1 --transactions 100 --snapshot-reuse on", 0, " 199 snapshots reused", "^$");
    assert_run("--transactions 100 --layout dense --snapshot-reuse off", 0, " s\ntps", "^$");
    assert_run("--transactions 1000 --buffers 8", 0, " [1-9][0-9]+ buffers swept", "^$");
    assert_run("--transactions 100 --xid-lookup sort", 0, " sorts", "^$");
}

static void test_most_clients(void)
{
    assert_run(
        "--clients 1024 --transactions 4096 --workload rw --savepoints --round-trips --xid-lookup hash", 0,
        "^4096 commits, .* hash tables", "^$");
}

static void test_timed_run_ends(void)
{
    assert_run("--seconds 0.02 --workload rw --clients 32", 0, "\ntps = [0-9]+\n$", "^$");
    assert_run("--seconds 0.02 --workload rw --clients 32 --processes", 0, "\ntps = [0-9]+\n$", "^$");
}

static void test_help(void)
{
    assert_run("--help", 0, "^Usage: snapshot-engine", "^$");
}

static void test_bad_usage_gets_one_line(void)
{
    const char *cases[][2] = {
        {"--layout wide", "--layout takes packed, align16, line64, line128, merged or dense, not 'wide'"},
        {"--layout line", "not 'line'"},
        {"--slot-offset 6", "--slot-offset needs a multiple of 4"},
        {"--eviction atomic", "--eviction needs --buffers"},
        {"--buffers 1024", "--buffers takes a whole number from 1 to 1023"},
        {"--old-snapshot-ms 5", "--old-snapshot-ms needs --old-snapshot on or fast"},
        {"--zipf-exponent 2", "--zipf-exponent needs --keys zipfian"},
        {"--savepoints", "--savepoints needs transfers"},
        {"--round-trips --write-percent 0", "--round-trips needs transfers"},
        {"--workload rw --write-percent 5", "give --workload or --write-percent, not both"},
        {"--write-percent 100.5", "--write-percent takes a number from 0 to 100"},
        {"--counters x", "--counters takes packed or padded"},
        {"--workload x", "--workload takes ro, rw or mixed"},
        {"--clients 0", "--clients takes a whole number from 1 to 1024"},
        {"--clients 1025", "not '1025'"},
        {"--clients 2x", "not '2x'"},
        {"--clients", "--clients needs a value"},
        {"--transactions -1", "not '-1'"},
        {"--seed 99999999999999999999", "--seed takes a whole number"},
        {"--seconds 0", "--seconds takes a number above 0"},
        {"--seconds nan", "not 'nan'"},
        {"--seconds 1 --transactions 1", "not both"},
        {"--processes=2", "--processes takes no value"},
        {"--fast", "unknown option '--fast'"},
        {"-xy", "unknown option '-x'"},
        {"extra", "unexpected argument 'extra'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *one_line = g_strdup_printf("^snapshot-engine: .*%s.*\n$", cases[i][1]);
        assert_run(cases[i][0], 2, "^$", one_line);
    }
}

/* Looks in a /proc directory for a task with this name and parent process. 0 if there is none. */
static pid_t find_task(const char *directory, pid_t parent, const char *name)
{
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    g_assert_nonnull(entries);
    g_autofree char *pattern = g_strdup_printf("^[0-9]+ \\(%s\\) . %d ", name, parent);

    for (const char *entry; (entry = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(directory, entry, "stat", NULL);
        g_autofree char *line = NULL;
        if (g_ascii_isdigit(*entry) && g_file_get_contents(path, &line, NULL, NULL) &&
            g_regex_match_simple(pattern, line, G_REGEX_RAW, 0))
            return g_ascii_strtoll(entry, NULL, 10);
    }
    return 0;
}

static pid_t await_task(const char *directory, pid_t parent, const char *name)
{
    pid_t task;
    while (!(task = find_task(directory, parent, name)))
        g_usleep(1000);
    return task;
}

static void die_with_test(G_GNUC_UNUSED void *data)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static pid_t start_engine(const char *arguments, int *err_fd)
{
    g_auto(GStrv) argv = command_with(arguments);
    GPid pid;
    g_assert_true(g_spawn_async_with_pipes(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, die_with_test, NULL,
                                           &pid, NULL, NULL, err_fd, NULL));
    return pid;
}

static int await_end(pid_t pid)
{
    int status;
    g_assert_cmpint(waitpid(pid, &status, 0), ==, pid);
    return status;
}

static void test_threads_are_named(void)
{
    pid_t engine = start_engine("--seconds 1000", NULL);
    g_autofree char *tasks = g_strdup_printf("/proc/%d/task", engine);

    g_assert_cmpint(await_task(tasks, getpid(), "backend-0"), !=, engine);
    g_assert_cmpint(await_task(tasks, getpid(), "backend-1"), !=, engine);
    kill(engine, SIGKILL);
    await_end(engine);
}

/* Such memory goes with its last user, however that ends. */
static void assert_shared_memory_is_anonymous(pid_t engine)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", engine);
    g_autofree char *maps = NULL;
    g_assert_true(g_file_get_contents(path, &maps, NULL, NULL));
    assert_matches(maps, " rw-s .* /dev/zero ");
    g_assert_false(g_regex_match_simple(" rw-s (?!.* /dev/zero )", maps, 0, 0));
}

static void test_backends_die_with_their_parent(void)
{
    /* Orphans then become our children, and can be waited for. */
    g_assert_cmpint(prctl(PR_SET_CHILD_SUBREAPER, 1), ==, 0);
    pid_t engine = start_engine("--processes --seconds 1000 --buffers 8 --eviction reclaimer", NULL);
    pid_t first = await_task("/proc", engine, "backend-0");
    pid_t second = await_task("/proc", engine, "backend-1");
    pid_t reclaimer = await_task("/proc", engine, "reclaimer");
    assert_shared_memory_is_anonymous(engine);

    kill(engine, SIGKILL);
    await_end(engine);
    g_assert_cmpint(WTERMSIG(await_end(first)), ==, SIGKILL);
    g_assert_cmpint(WTERMSIG(await_end(second)), ==, SIGKILL);
    g_assert_cmpint(WTERMSIG(await_end(reclaimer)), ==, SIGKILL);
}

static void test_dead_backend_fails_the_run(const void *arguments)
{
    int err_fd;
    pid_t engine = start_engine(arguments, &err_fd);
    pid_t survivor = await_task("/proc", engine, "backend-0");

    kill(await_task("/proc", engine, "backend-1"), SIGKILL);
    g_assert_cmpint(WEXITSTATUS(await_end(engine)), ==, 1);
    g_assert_cmpint(kill(survivor, 0), ==, -1);

    char message[256] = "";
    g_assert_cmpint(read(err_fd, message, sizeof(message) - 1), >, 0);
    close(err_fd);
    assert_matches(message, "^snapshot-engine: backend-1 died of signal 9 .*\n$");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/every-combination-commits-what-was-asked",
                    test_every_combination_commits_what_was_asked);
    g_test_add_func("/workloads-differ", test_workloads_differ);
    g_test_add_func("/any-share-of-writes", test_any_share_of_writes);
    g_test_add_func("/flags-reach-the-engine", test_flags_reach_the_engine);
    g_test_add_func("/most-clients", test_most_clients);
    g_test_add_func("/timed-run-ends", test_timed_run_ends);
    g_test_add_func("/help", test_help);
    g_test_add_func("/bad-usage-gets-one-line", test_bad_usage_gets_one_line);
    g_test_add_func("/threads-are-named", test_threads_are_named);
    g_test_add_func("/backends-die-with-their-parent", test_backends_die_with_their_parent);
    g_test_add_data_func("/dead-backend-fails-the-run/timed", "--processes --workload rw --seconds 1000",
                         test_dead_backend_fails_the_run);
    g_test_add_data_func("/dead-backend-fails-the-run/counted",
                         "--processes --workload rw --transactions 1000000000000",
                         test_dead_backend_fails_the_run);
    return g_test_run();
}
