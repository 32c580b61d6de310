/* What the recorder goes on to watch, given the samples and windows that it has had. */
#include "schedule/priority.h"
#include "tests/facts.h"
#include "tests/scene.h"

enum {
    R = HM_READ,
    RW = HM_READ | HM_WRITE,
    SCANNER = 3,
};

#define OWNERS                                                                                               \
    {1, 0, {{0, 8, RW}}},                                                                                    \
    {                                                                                                        \
        2, 1,                                                                                                \
        {                                                                                                    \
            {                                                                                                \
                8, 8, RW                                                                                     \
            }                                                                                                \
        }                                                                                                    \
    }
#define SCANS_ON_CPU(cpu)                                                                                    \
    {                                                                                                        \
        SCANNER, cpu,                                                                                        \
        {                                                                                                    \
            {56, 8, R}, {0, 8, R},                                                                           \
            {                                                                                                \
                8, 8, R                                                                                      \
            }                                                                                                \
        }                                                                                                    \
    }

typedef struct {
    HmSuspects *suspects;
    uint64_t now;
} Recorder;

static void clear_recorder(Recorder *recorder)
{
    HmProgram *program = recorder->suspects->program;
    hm_suspects_free(recorder->suspects);
    hm_program_free(program);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recorder, clear_recorder)

static bool take_event(const HmEvent *event, void *context, GError **error)
{
    Recorder *recorder = context;
    HmSuspects *suspects = recorder->suspects;
    recorder->now = event->time;
    hm_evidence_add(suspects->evidence, suspects->program, event);
    if (event->kind == HM_EVENT_SAMPLE)
        hm_suspects_add_sample(suspects, event);
    if (event->kind == HM_EVENT_WATCH && event->tid == 1 && event->watch.slot == 0)
        hm_suspect_line_give_attention(suspects, 0, event->time);
    return hm_program_apply(suspects->program, event, error);
}

/* Two owners of slots, watched until nothing more is to be learnt of them. */
static Scene settled_owners(void)
{
    Scene scene = scene_begin();
    while (scene.windows < hm_usual_tuning.windows_if_dear)
        scene_play(&scene, CAST(OWNERS));
    return scene;
}

static Recorder recorder_after(Scene *scene)
{
    Recorder recorder = {.suspects = hm_suspects_new(hm_program_new(), &hm_usual_tuning, 64, HM_MILLISECOND)};
    g_autoptr(HmReader) reader = scene_end(scene);
    g_assert_true(hm_reader_replay(reader, take_event, &recorder, NULL));
    g_assert_cmpuint(hm_map_size(recorder.suspects->lines), ==, 1);
    return recorder;
}

static bool wants_a_window(const Recorder *recorder)
{
    return hm_suspect_line_priority(recorder->suspects, 0, recorder->now) > 0;
}

/* A bit for each word that the thread's next window would watch for reads. */
static uint32_t planned_words(const Recorder *recorder, uint32_t tid)
{
    const HmSuspects *suspects = recorder->suspects;
    HmThreadPlan aim = {0};
    hm_plan_watches(hm_map_value(hm_evidence_lines(suspects->evidence), 0),
                    hm_program_live_thread(suspects->program, tid)->index, 64, (HmWordHints){0}, SCENE_LINE,
                    &aim);
    uint32_t words = 0;
    for (uint32_t i = 0; i < aim.count; i++)
        words |= aim.watches[i].flags & HM_READ ? 1U << (aim.watches[i].address - SCENE_LINE) / HM_WORD : 0;
    return words;
}

static void a_settled_line_is_left_alone(void)
{
    Scene scene = settled_owners();
    scene_sample(&scene, CAST(OWNERS), 10);
    g_auto(Recorder) recorder = recorder_after(&scene);
    g_assert_false(wants_a_window(&recorder));
}

static void a_sampled_thread_that_no_window_caught_is_sought(void)
{
    Scene scene = settled_owners();
    scene_sample(&scene, CAST(SCANS_ON_CPU(0)), 10);
    g_auto(Recorder) recorder = recorder_after(&scene);
    g_assert_true(wants_a_window(&recorder));
}

static void a_thread_that_has_not_been_back_since_the_last_window_is_not(void)
{
    Scene scene = settled_owners();
    scene_sample(&scene, CAST(SCANS_ON_CPU(0)), 10);
    scene_window(&scene, CAST(OWNERS));
    g_auto(Recorder) recorder = recorder_after(&scene);
    g_assert_false(wants_a_window(&recorder));
}

static void a_scanner_is_watched_on_the_written_words_until_it_meets_a_writer(void)
{
    for (uint32_t cpu = 0; cpu <= 1; cpu++) {
        Scene scene = settled_owners();
        scene_play(&scene, CAST(SCANS_ON_CPU(cpu), {1, 0, {{0, 8, RW}}}));
        g_auto(Recorder) recorder = recorder_after(&scene);
        g_assert_cmpint(wants_a_window(&recorder), ==, cpu == 0);
        if (cpu == 0)
            g_assert_cmphex(planned_words(&recorder, SCANNER) & 3, ==, 3);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(a_settled_line_is_left_alone);
    ADD_TEST(a_sampled_thread_that_no_window_caught_is_sought);
    ADD_TEST(a_thread_that_has_not_been_back_since_the_last_window_is_not);
    ADD_TEST(a_scanner_is_watched_on_the_written_words_until_it_meets_a_writer);
    return g_test_run();
}
