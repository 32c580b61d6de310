/* What keeps a watchpoint from crippling its target. The target here is the test itself. */
#include <unistd.h>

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

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(a_watch_falls_silent_by_itself_after_its_budget);
    return g_test_run();
}
