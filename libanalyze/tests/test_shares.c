/* A line's share is the cost of its conflict. */
#include "tests/facts.h"
#include "tests/scene.h"

enum {
    R = HM_READ,
    W = HM_WRITE,
    RW = HM_READ | HM_WRITE,
    ATOMIC = RW | HM_ATOMIC,
    ELSEWHERE = 1024 /* and 1024 further for each thread */
};

#define FIGHT CAST({1, 0, {{0, 8, ATOMIC}}}, {2, 1, {{8, 8, ATOMIC}}})
#define ONE_USER CAST({1, 0, {{0, 8, ATOMIC}}}, {2, 1, {{2 * ELSEWHERE, 8, R}}})

static const HmLine *line_at(const HmProfile *profile, size_t rank, uint32_t offset)
{
    g_assert_cmpuint(profile->lines->len, >, rank);
    const HmLine *line = profile->lines->pdata[rank];
    g_assert_cmphex(line->address, ==, SCENE_LINE + offset);
    return line;
}

static void time_in_which_the_line_has_one_user_is_no_cost(void)
{
    Scene scene = scene_begin();
    scene_sample(&scene, ONE_USER, 400);
    scene_play(&scene, FIGHT);
    scene_sample(&scene, ONE_USER, 500);
    g_autoptr(HmProfile) profile = scene_analyze(&scene, 0);
    g_assert_cmpfloat_with_epsilon(line_at(profile, 0, 0)->share, 0.1, 0.002);
}

static void time_in_which_nobody_writes_is_no_cost(void)
{
    Scene scene = scene_begin();
    scene_play(&scene, FIGHT);
    scene_sample(&scene, CAST({1, 0, {{0, 8, R}}}, {2, 1, {{8, 8, R}}}), 300);
    g_autoptr(HmProfile) profile = scene_analyze(&scene, 0);
    g_assert_cmpfloat_with_epsilon(line_at(profile, 0, 0)->share, 0.25, 0.005);
}

/* The writer's plain stores draw no samples, so only windows say when it is there. */
static void read_beside_a_writer(Scene *scene, bool writes, int windows)
{
    Actor reader = {1, 0, {{0, 8, R}}}, away = {2, 1, {{2 * ELSEWHERE, 8, R}}}, writer = {2, 1, {{8, 8, W}}};
    for (int i = 0; i < windows; i++) {
        scene_sample(scene, CAST(reader, away), 25);
        scene_window(scene, writes ? CAST(reader, writer) : CAST(reader));
        scene_sample(scene, CAST(reader, away), 25);
    }
}

static void a_writer_that_draws_no_samples_is_there_while_windows_meet_it(void)
{
    for (int calm_windows = 0; calm_windows <= 8; calm_windows += 8) {
        Scene scene = scene_begin();
        read_beside_a_writer(&scene, true, 8);
        read_beside_a_writer(&scene, false, calm_windows);
        g_autoptr(HmProfile) profile = scene_analyze(&scene, 0);
        g_assert_cmpfloat_with_epsilon(line_at(profile, 0, 0)->share, calm_windows ? 0.25 : 0.5, 0.01);
    }
}

static void a_window_that_misses_now_and_then_takes_nothing_from_the_share(void)
{
    Scene scene = scene_begin();
    for (int i = 0; i < 8; i++) {
        read_beside_a_writer(&scene, true, 1);
        read_beside_a_writer(&scene, false, 2);
    }
    g_autoptr(HmProfile) profile = scene_analyze(&scene, 0);
    g_assert_cmpfloat_with_epsilon(line_at(profile, 0, 0)->share, 0.5, 1e-9);
}

/* A window that catches the last write of one phase, and the first reads of the next. */
static void watch_a_border(Scene *scene)
{
    const HmAccess write = {.address = SCENE_LINE + 16, .size = 8, .flags = W, .code = SCENE_CODE},
                   read = {.address = SCENE_LINE + 8, .size = 8, .flags = R, .code = SCENE_CODE + 1};
    uint32_t window = ++scene->windows;
    scene_add(scene, 1, (HmEvent){.kind = HM_EVENT_WATCH, .watch = {window, 0, read.address, 8, R | W, 16}});
    scene_add(scene, 2, (HmEvent){.kind = HM_EVENT_WATCH, .watch = {window, 0, write.address, 8, R | W, 16}});
    for (int i = 0; i < 16; i++, scene->time += 5000)
        scene_add(scene, i ? 1 : 2,
                  (HmEvent){.kind = HM_EVENT_TRAP, .trap = {!i, window, 0, i ? read : write}});
}

static void code_that_only_runs_while_nobody_writes_costs_nothing_however_short_its_phases(void)
{
    const Actor *writing = CAST({1, 0, {{0, 8, R}}}, {2, 1, {{16, 8, W}}}),
                *reading = CAST({1, 0, {{8, 8, R}}}, {2, 1, {{8, 8, R}}});
    Scene scene = scene_begin();
    for (int round = 0; round < 21; round++) {
        scene.code = SCENE_CODE;
        scene_sample(&scene, CAST(writing[0]), 1);
        scene_window(&scene, writing);
        if (round % 2 == 0)
            watch_a_border(&scene);
        scene.code = SCENE_CODE + 1;
        scene_sample(&scene, reading, 2);
        scene_window(&scene, reading);
    }
    g_autoptr(HmProfile) profile = scene_analyze(&scene, 0);
    const HmLine *line = line_at(profile, 0, 0);
    g_assert_cmpfloat_with_epsilon(line->share, 0.2, 1e-9);
    g_assert_cmpuint(g_array_index(line->pairs, HmFieldPair, 0).second->span.offset, ==, 0);
}

static HmProfile *store_and_then(uint32_t flags)
{
    Scene scene = scene_begin();
    scene_play(&scene, CAST({1, 0, {{0, 8, W}}}, {2, 1, {{8, 8, W}}}));
    for (int i = 0; i < 2; i++)
        scene_play(&scene, CAST({3, 2, {{64, 8, ATOMIC}}}, {4, 3, {{72, 8, ATOMIC}}}));
    scene_sample(&scene, CAST({1, 0, {{ELSEWHERE, 8, flags}}}, {2, 1, {{2 * ELSEWHERE, 8, flags}}}), 700);
    return scene_analyze(&scene, 0);
}

static void plain_stores_give_a_lower_bound_and_rank_by_the_stalls_behind_them(void)
{
    g_autoptr(HmProfile) stores = store_and_then(W);
    g_assert_true(line_at(stores, 0, 0)->is_lower_bound);
    g_assert_cmpfloat_with_epsilon(line_at(stores, 0, 0)->share, 0.1, 1e-9);
    g_assert_false(line_at(stores, 1, 64)->is_lower_bound);
    g_autoptr(HmProfile) loads = store_and_then(R);
    g_assert_true(line_at(loads, 1, 0)->is_lower_bound);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(time_in_which_the_line_has_one_user_is_no_cost);
    ADD_TEST(time_in_which_nobody_writes_is_no_cost);
    ADD_TEST(a_writer_that_draws_no_samples_is_there_while_windows_meet_it);
    ADD_TEST(a_window_that_misses_now_and_then_takes_nothing_from_the_share);
    ADD_TEST(code_that_only_runs_while_nobody_writes_costs_nothing_however_short_its_phases);
    ADD_TEST(plain_stores_give_a_lower_bound_and_rank_by_the_stalls_behind_them);
    return g_test_run();
}
