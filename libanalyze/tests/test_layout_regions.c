/* Region markers, as a profiler that attaches would find them in /proc/PID/maps. */
#include <errno.h>
#include <glib.h>
#include <hitmap/layout.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "layout/marker.h"

struct slot {
    int xid, xmin, flags;
};

static struct slot slots[20000];

static GArray *mapped_markers(void)
{
    g_autofree char *maps = NULL;
    g_assert_true(g_file_get_contents("/proc/self/maps", &maps, NULL, NULL));
    GArray *markers = g_array_new(FALSE, FALSE, sizeof(HmRegionMarker));
    for (char *rest = maps; rest;) {
        const char *path = strchr(strsep(&rest, "\n"), '/');
        HmRegionMarker marker;
        if (path && hm_region_marker_parse(path, &marker))
            g_array_append_val(markers, marker);
    }
    return markers;
}

static guint count_markers(bool end)
{
    g_autoptr(GArray) markers = mapped_markers();
    guint count = 0;
    for (guint i = 0; i < markers->len; i++)
        count += g_array_index(markers, HmRegionMarker, i).end == end;
    return count;
}

static HmRegionMarker only_marker(void)
{
    g_autoptr(GArray) markers = mapped_markers();
    g_assert_cmpuint(markers->len, ==, 1);
    return g_array_index(markers, HmRegionMarker, 0);
}

static int lowest_free_fd(void)
{
    int fd = dup(STDOUT_FILENO);
    close(fd);
    return fd;
}

static void test_declare_replace_end(void)
{
    uint64_t before = g_get_monotonic_time();
    HITMAP_REGION("slots", struct slot, slots, 100);
    HmRegionMarker first = only_marker();
    g_assert_false(first.end);
    g_assert_cmpstr(first.name, ==, "slots");
    g_assert_cmpstr(first.type, ==, "slot");
    g_assert_cmphex(first.address, ==, (uintptr_t)slots);
    g_assert_cmpuint(first.element_size, ==, 12);
    g_assert_cmpuint(first.count, ==, 100);
    g_assert_cmpuint(first.stamp / 1000, >=, before);
    g_assert_cmpuint(first.stamp / 1000, <=, g_get_monotonic_time());

    HITMAP_REGION_BYTES("reused", struct slot, slots, 4000);
    HmRegionMarker second = only_marker();
    g_assert_cmpuint(second.element_size, ==, 4000);
    g_assert_cmpuint(second.count, ==, 1);
    g_assert_cmpuint(second.stamp, >, first.stamp);

    HITMAP_REGION_END(slots);
    g_assert_cmpuint(count_markers(false) + count_markers(true), ==, 0);
}

static void assert_name(const char *given, const char *expected)
{
    HITMAP_REGION(given, struct slot, slots, 1);
    HmRegionMarker marker = only_marker();
    g_assert_true(g_pattern_match_simple(expected, marker.name));
    g_assert_true(g_utf8_validate(marker.name, -1, NULL));
    HITMAP_REGION_END(slots);
}

static void test_any_name(void)
{
    assert_name("a,b/c%41\\ (deleted) ", "a,b/c%41\\ (deleted) ");
    assert_name("x\ny\xff", "x?y?");
    assert_name(NULL, "slot");
    g_autoptr(GString) lengthy = g_string_new(NULL);
    for (int i = 0; i < 300; i++)
        g_string_append(lengthy, "€");
    assert_name(lengthy->str, "€€€€€€€€€€€€€€€€€€€€*");
}

static void test_arguments_are_evaluated_once(void)
{
    const char *name = "abc";
    struct slot *pointer = slots;
    int count = 5;
    HITMAP_REGION(name++, struct slot, pointer++, count++);
    g_assert_cmpstr(name, ==, "bc");
    g_assert_cmpint(count, ==, 6);
    HITMAP_REGION_END(--pointer);
    g_assert_true(pointer == slots);
}

static void test_failure_is_harmless(void)
{
    struct rlimit limit;
    HITMAP_REGION("stale", struct slot, slots, 1);
    g_assert_cmpint(getrlimit(RLIMIT_NOFILE, &limit), ==, 0);
    g_assert_cmpint(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}), ==, 0);
    errno = EDOM;
    HITMAP_REGION("slots", struct slot, slots, 1);
    int errno_after = errno;
    g_assert_cmpint(setrlimit(RLIMIT_NOFILE, &limit), ==, 0);
    g_assert_cmpint(errno_after, ==, EDOM);
    g_assert_cmpuint(count_markers(false), ==, 0);
    HITMAP_REGION_END(slots);
}

static void test_fork(void)
{
    HITMAP_REGION("slots", struct slot, slots, 3);
    pid_t child = fork();
    if (child == 0) {
        guint inherited = count_markers(false);
        HITMAP_REGION_END(slots);
        _exit(inherited == 1 && count_markers(false) == 0 ? 0 : 1);
    }
    int status;
    g_assert_cmpint(waitpid(child, &status, 0), ==, child);
    g_assert_cmpint(status, ==, 0);
    g_assert_cmpuint(only_marker().count, ==, 3);
    HITMAP_REGION_END(slots);
}

static void *cycle(void *first)
{
    for (int i = 0; i < (g_test_slow() ? 500000 : 5000); i++) {
        struct slot *slot = (struct slot *)first + i % 10000;
        HITMAP_REGION("slot", struct slot, slot, 1);
        HITMAP_REGION_END(slot);
    }
    return NULL;
}

static void test_cycles_leak_nothing(void)
{
    int fd = lowest_free_fd();
    GThread *other = g_thread_new("other", cycle, &slots[10000]);
    cycle(slots);
    g_thread_join(other);
    g_assert_cmpuint(count_markers(false) + count_markers(true), ==, 0);
    g_assert_cmpint(lowest_free_fd(), ==, fd);
}

/* In a process of its own, since tombstones stay. */
static void test_mappings_are_bounded(void)
{
    if (!g_test_subprocess()) {
        g_test_trap_subprocess(NULL, 0, 0);
        g_test_trap_assert_passed();
        return;
    }
    HITMAP_REGION_END(slots);
    g_assert_true(only_marker().end);
    g_assert_cmphex(only_marker().address, ==, (uintptr_t)slots);

    for (int i = 0; i < 12000; i++) {
        HITMAP_REGION("slot", struct slot, &slots[i], 1);
        if (i == 3999)
            g_assert_cmpuint(count_markers(false), ==, 4000);
    }
    g_assert_cmpuint(count_markers(false), <=, 8192);
    for (int i = 0; i < 12000; i++)
        HITMAP_REGION_END(&slots[i]);
    g_assert_cmpuint(count_markers(false), ==, 0);
    g_assert_cmpuint(count_markers(true), <=, 1024);
}

static void test_other_mappings_are_not_markers(void)
{
    static const char *const paths[] = {
        "",
        "/dev/zero (deleted)",
        "/memfd:hitmap:2:begin,1,1000,8,2,T,n, (deleted)",
        "/memfd:hitmap:1:begin,1,1000,8,2,T,n",
        "/memfd:hitmap:1:move,1,1000,8,2,T,n,",
        "/memfd:hitmap:1:begin,1,xyz,8,2,T,n,",
        "/memfd:hitmap:1:begin,1,1000,8,ffffffffffffffff,T,n,",
        "/memfd:hitmap:1:begin,1,1000,8,2,T,%0,",
    };
    HmRegionMarker marker;
    g_assert_true(hm_region_marker_parse("/memfd:hitmap:1:begin,1,1000,8,2,T,n,", &marker));
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        g_assert_false(hm_region_marker_parse(paths[i], &marker));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/regions/declare-replace-end", test_declare_replace_end);
    g_test_add_func("/regions/any-name", test_any_name);
    g_test_add_func("/regions/arguments-once", test_arguments_are_evaluated_once);
    g_test_add_func("/regions/failure-is-harmless", test_failure_is_harmless);
    g_test_add_func("/regions/fork", test_fork);
    g_test_add_func("/regions/cycles-leak-nothing", test_cycles_leak_nothing);
    g_test_add_func("/regions/mappings-are-bounded", test_mappings_are_bounded);
    g_test_add_func("/markers/other-mappings", test_other_mappings_are_not_markers);
    return g_test_run();
}
