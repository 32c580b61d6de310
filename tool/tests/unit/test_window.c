/* What keeps a watchpoint from crippling its target. The target here is the test itself. */
#include <unistd.h>

#include "record/guardian.h"
#include "sources/perf/window.h"
#include "tests/facts.h"

static volatile uint64_t watched;

static bool open_window(HmWindow *window, uint64_t length)
{
    HmWindowPlan aim = {
        .length = length,
        .count = 1,
        .threads = {
            {getpid(), gettid(), 1, {{.address = (uintptr_t)&watched, .size = 8, .flags = HM_WRITE}}}}};
    hm_window_plan_number(&aim, 1);
    if (hm_window_open(window, &aim, 0))
        return true;
    g_test_skip_printf("no hardware watchpoint: %s", g_strerror(window->failure));
    return false;
}

/* Returns how many traps it had recorded. */
static int close_window(HmWindow *window)
{
    HmRecordQueue *records = hm_record_queue_new();
    hm_window_close(window, records);
    int recorded = 0;
    for (HmRecord record; hm_record_queue_next(records, UINT64_MAX, &record);)
        recorded++;
    hm_record_queue_free(records);
    return recorded;
}

static uint64_t time_armed(const HmWindow *window)
{
    uint64_t count_time_and_id[3];
    g_assert_cmpint(read(window->events[0].leader, count_time_and_id, sizeof count_time_and_id), ==,
                    sizeof count_time_and_id);
    return count_time_and_id[1];
}

static void the_guardian_disarms_a_window_once_it_is_overdue(void)
{
    HmWindow window;
    if (!open_window(&window, 0))
        return;
    close_window(&window);
    g_assert_true(hm_guardian_start(NULL));

    g_assert_true(open_window(&window, 0));
    for (uint64_t before = 0, deadline = hm_now() + 20 * HM_SECOND; before < time_armed(&window);) {
        g_assert_cmpuint(hm_now(), <, deadline);
        before = time_armed(&window);
        g_usleep(1000);
    }
    watched++;
    g_assert_cmpint(close_window(&window), ==, 0);

    /* This one has the same descriptors, and outlasts some of the guardian's rounds. */
    g_assert_true(open_window(&window, 1000 * HM_SECOND));
    g_usleep(G_USEC_PER_SEC / 4);
    watched = 0;
    g_assert_cmpint(close_window(&window), ==, 1);
    hm_guardian_stop();
}

static void a_watch_falls_silent_by_itself_after_its_budget(void)
{
    HmWindow window;
    if (!open_window(&window, 0))
        return;
    for (int i = 0; i < 1000; i++)
        watched = i;
    /* The event's own count would go on rising if it still trapped without recording. */
    uint64_t taken;
    g_assert_cmpint(read(window.events[0].fds[0], &taken, sizeof taken), ==, sizeof taken);
    g_assert_cmpuint(taken, ==, HM_TRAP_BUDGET);

    g_assert_cmpint(close_window(&window), ==, HM_TRAP_BUDGET);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(the_guardian_disarms_a_window_once_it_is_overdue);
    ADD_TEST(a_watch_falls_silent_by_itself_after_its_budget);
    return g_test_run();
}
