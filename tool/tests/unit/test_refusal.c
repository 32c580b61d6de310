#include <errno.h>
#include <string.h>

#include "sources/perf/refusal.h"
#include "tests/facts.h"

static void assert_explained(HmRefusal refusal, const char *said, const char *unsaid)
{
    g_autofree char *text = hm_refusal_explain(&refusal);
    g_assert_nonnull(strstr(text, said));
    g_assert_null(strstr(text, unsaid));
}

static void the_paranoid_level_is_named_with_the_least_that_would_do(void)
{
    for (int filtered = 0; filtered <= 1; filtered++) {
        assert_explained((HmRefusal){EACCES, 3, filtered}, "perf_event_paranoid is 3", "seccomp");
        assert_explained((HmRefusal){EACCES, 4, filtered}, "sysctl kernel.perf_event_paranoid=2", "seccomp");
    }
}

static void a_filter_is_blamed_only_when_there_is_one(void)
{
    assert_explained((HmRefusal){EPERM, 2, true}, "--cap-add PERFMON", "paranoid");
    assert_explained((HmRefusal){ENOSYS, 2, true}, "seccomp", "paranoid");
    assert_explained((HmRefusal){EPERM, 2, false}, "Operation not permitted", "seccomp");
}

static void a_filter_on_a_paranoid_host_needs_both_changes(void)
{
    assert_explained((HmRefusal){EPERM, 4, true}, "The host also needs", "SELinux");
}

static void a_kernel_without_perf_events_is_named(void)
{
    assert_explained((HmRefusal){ENOSYS, HM_PARANOID_ABSENT, false}, "CONFIG_PERF_EVENTS", "sysctl");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(the_paranoid_level_is_named_with_the_least_that_would_do);
    ADD_TEST(a_filter_is_blamed_only_when_there_is_one);
    ADD_TEST(a_filter_on_a_paranoid_host_needs_both_changes);
    ADD_TEST(a_kernel_without_perf_events_is_named);
    return g_test_run();
}
