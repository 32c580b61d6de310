/* What keeps a watchpoint from crippling its target. The target here is the test itself. */
#include <unistd.h>

#include "capture/pacing.h"
#include "capture/window.h"
#include "tests/facts.h"

static volatile uint64_t watched;

static void a_watch_falls_silent_by_itself_after_its_budget(void)
{
    HmAim aim = {
        .count = 1,
        .threads = {
            {getpid(), gettid(), 1, {{.address = (uintptr_t)&watched, .size = 8, .flags = HM_WRITE}}}}};
    HmWindow window;
    if (!hm_window_open(&window, &aim, 1, 0)) {
        g_test_skip_printf("no hardware watchpoint: %s", g_strerror(window.failure));
        return;
    }
    for (int i = 0; i < 1000; i++)
        watched = i;
    /* The event's own count would go on rising if it still trapped without recording. */
    uint64_t taken;
    g_assert_cmpint(read(window.events[0].fds[0], &taken, sizeof taken), ==, sizeof taken);
    g_assert_cmpuint(taken, ==, HM_TRAP_BUDGET);

    HmRecordQueue *records = hm_record_queue_new();
    hm_window_close(&window, records);
    int recorded = 0;
    for (HmRecord record; hm_record_queue_next(records, UINT64_MAX, &record);)
        recorded++;
    hm_record_queue_free(records);
    g_assert_cmpint(recorded, ==, HM_TRAP_BUDGET);
}

static void windows_are_open_a_fifth_of_the_time_at_most(void)
{
    HmPacing pacing = hm_pacing_start();
    uint64_t open = 0, now = 0;
    for (; now < 10 * HM_SECOND; now += HM_MILLISECOND) {
        if (!hm_pacing_allows_window(&pacing, now))
            continue;
        now += 10 * HM_MILLISECOND;
        open += 10 * HM_MILLISECOND;
        hm_pacing_charge_window(&pacing, now, 10 * HM_MILLISECOND, 0, 2);
    }
    g_assert_cmpfloat_with_epsilon((double)open / now, 0.2, 0.005);
}

static void spent_allowance_stops_windows_until_the_program_has_run_on(void)
{
    HmPacing pacing = hm_pacing_start();
    for (int i = 0; i < 2000; i++)
        hm_pacing_charge_trap(&pacing);
    g_assert_false(hm_pacing_allows_window(&pacing, 0));
    hm_pacing_credit_sample(&pacing, HM_SECOND);
    g_assert_true(hm_pacing_allows_window(&pacing, 0));
}

static void only_a_program_that_switches_often_is_sampled_in_bursts(void)
{
    g_assert_cmpfloat(hm_pacing_duty(1.0 / (4 * HM_MILLISECOND)), ==, 1);
    g_assert_cmpfloat(hm_pacing_duty(1.0 / 65000), <, 0.2);
    g_assert_cmpfloat(hm_pacing_duty(1), >, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(a_watch_falls_silent_by_itself_after_its_budget);
    ADD_TEST(windows_are_open_a_fifth_of_the_time_at_most);
    ADD_TEST(spent_allowance_stops_windows_until_the_program_has_run_on);
    ADD_TEST(only_a_program_that_switches_often_is_sampled_in_bursts);
    return g_test_run();
}
