/* The scheduler and the analysis together, on simulated machines. Times are simulated too. */
#include "tests/facts.h"
#include "tests/simulator.h"

#define HEAD_START_BUDGET 0.05

static Simulator *start(SimulatedProgram program)
{
    program.part = program.part > 0 ? program.part : 0.9;
    return simulator_new(program, &hm_usual_tuning, 1);
}

static void assert_verdicts_within(SimulatedProgram program, uint64_t milliseconds)
{
    g_autoptr(Simulator) simulator = start(program);
    g_assert_cmpuint(simulator_time_to_verdicts(simulator, 3 * HM_SECOND) / HM_MILLISECOND, <=, milliseconds);
}

static HmProfile *profile_of(SimulatedProgram program, uint64_t seconds)
{
    g_autoptr(Simulator) simulator = start(program);
    return simulator_run(simulator, seconds * HM_SECOND);
}

static const HmFinding *only_finding(const HmProfile *profile)
{
    g_assert_cmpuint(profile->findings->len, ==, 1);
    return &g_array_index(profile->findings, HmFinding, 0);
}

static void one_line_gets_its_verdict_at_once_on_any_machine(void)
{
    for (uint32_t cpus = 2; cpus <= 256; cpus *= 2)
        for (SimulatedSharing sharing = 0; sharing <= SIMULATED_TRUE_SHARING; sharing++)
            assert_verdicts_within((SimulatedProgram){.cpus = cpus, .threads = cpus, .sharing = sharing},
                                   250);
}

static void ten_causes_on_a_thousand_lines_are_settled_within_the_budget(void)
{
    g_autoptr(Simulator) simulator =
        start((SimulatedProgram){.cpus = 64, .threads = 64, .causes = 10, .lines = 100});
    g_assert_cmpuint(simulator_time_to_verdicts(simulator, 3 * HM_SECOND), <=, HM_SECOND);
    g_autoptr(HmProfile) profile = simulator_run(simulator, 3 * HM_SECOND);
    g_assert_cmpuint(profile->findings->len, ==, 10);
    g_assert_cmpfloat_with_epsilon(profile->totals.contended_share, 0.9, 0.05);
    g_assert_cmpfloat(simulator_overhead(simulator), <, HEAD_START_BUDGET);
    g_assert_cmpuint(simulator_most_lines_in_a_window(simulator), >=, 4);
}

static void thirty_seconds_cost_two_percent_at_most(void)
{
    g_autoptr(Simulator) simulator =
        start((SimulatedProgram){.cpus = 8, .threads = 8, .causes = 2, .lines = 100});
    hm_profile_free(simulator_run(simulator, 30 * HM_SECOND));
    g_assert_cmpfloat(simulator_overhead(simulator), <, HM_USUAL_BUDGET);
}

static void a_few_lines_stand_for_a_thousand(void)
{
    g_autoptr(HmProfile) profile = profile_of((SimulatedProgram){.cpus = 2, .threads = 2, .lines = 1000}, 3);
    const HmFinding *finding = only_finding(profile);
    g_assert_cmpfloat_with_epsilon(finding->share, 0.9, 0.05);
    g_assert_cmpfloat(profile->totals.contended_share, ==, finding->share);
    g_assert_cmpuint(finding->checked_lines, <, 100);
    g_assert_cmpuint(finding->unchecked_lines, >, 850);
    g_assert_false(profile->totals.inconclusive);
}

static void a_hundred_thousand_lines_are_judged_too(void)
{
    g_autoptr(HmProfile) profile =
        profile_of((SimulatedProgram){.cpus = 64, .threads = 64, .lines = 12500}, 3);
    g_assert_cmpfloat(only_finding(profile)->share, >, 0.7);
}

static void lines_too_many_to_check_are_no_all_clear(void)
{
    g_autoptr(HmProfile) profile =
        profile_of((SimulatedProgram){.cpus = 2, .threads = 2, .lines = 100000}, 3);
    g_assert_true(profile->totals.inconclusive || profile->totals.contended_share > 0.5);
}

static void shared_borders_do_not_stand_for_the_private_lines_between(void)
{
    g_autoptr(HmProfile) profile = profile_of(
        (SimulatedProgram){.cpus = 2, .threads = 2, .lines = 500, .sharing = SIMULATED_BORDERS}, 3);
    g_assert_cmpuint(only_finding(profile)->lines->len, ==, 2);
    g_assert_cmpuint(only_finding(profile)->unchecked_lines, ==, 0);
}

static void a_line_that_moves_on_is_judged_by_samples(void)
{
    g_autoptr(HmProfile) profile =
        profile_of((SimulatedProgram){.cpus = 2, .threads = 2, .lines = 4000, .dwell = 700000}, 2);
    g_assert_cmpint(((const HmLine *)only_finding(profile)->lines->pdata[0])->sharing, ==, HM_SHARING_FALSE);
    g_assert_cmpfloat(only_finding(profile)->share, >, 0.7);
}

static void threads_shorter_than_a_period_are_judged(void)
{
    for (SimulatedSharing sharing = 0; sharing <= SIMULATED_TRUE_SHARING; sharing++)
        for (uint64_t life = 700000; life <= 2100000; life *= 3)
            assert_verdicts_within(
                (SimulatedProgram){.cpus = 4, .threads = 2, .sharing = sharing, .life = life}, 600);
}

static void crowds_are_judged_whatever_the_machine_and_the_affinity(void)
{
    assert_verdicts_within((SimulatedProgram){.cpus = 2, .threads = 64}, 1000);
    assert_verdicts_within((SimulatedProgram){.cpus = 2, .threads = 500}, 3000);
    assert_verdicts_within((SimulatedProgram){.cpus = 64, .threads = 1000}, 500);
    assert_verdicts_within((SimulatedProgram){.cpus = 256, .allowed_cpus = 2, .threads = 64}, 1000);
}

static void siblings_of_one_core_share_at_a_smaller_cost(void)
{
    g_autoptr(HmProfile) profile =
        profile_of((SimulatedProgram){.cpus = 8, .allowed_cpus = 2, .has_smt = true, .threads = 2}, 1);
    g_assert_cmpfloat_with_epsilon(only_finding(profile)->share, 0.18, 0.04);
}

static void a_cheap_line_is_found_among_hot_ones_that_nobody_fights_over(void)
{
    assert_verdicts_within((SimulatedProgram){.cpus = 2, .threads = 2, .part = 0.01, .background_lines = 40},
                           1000);
}

static void no_padded_program_has_a_finding(void)
{
    const SimulatedProgram programs[] = {
        {.cpus = 2, .threads = 2, .lines = 1000},
        {.cpus = 2, .threads = 2, .lines = 4000, .dwell = 700000},
        {.cpus = 4, .threads = 2, .life = 700000},
        {.cpus = 2, .threads = 500},
        {.cpus = 64, .threads = 64, .causes = 10, .lines = 100, .background_lines = 20},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        SimulatedProgram padded = programs[i];
        padded.sharing = SIMULATED_PADDED;
        g_autoptr(HmProfile) profile = profile_of(padded, 2);
        g_assert_cmpuint(profile->findings->len, ==, 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(one_line_gets_its_verdict_at_once_on_any_machine);
    ADD_TEST(ten_causes_on_a_thousand_lines_are_settled_within_the_budget);
    ADD_TEST(thirty_seconds_cost_two_percent_at_most);
    ADD_TEST(a_few_lines_stand_for_a_thousand);
    ADD_TEST(a_hundred_thousand_lines_are_judged_too);
    ADD_TEST(lines_too_many_to_check_are_no_all_clear);
    ADD_TEST(shared_borders_do_not_stand_for_the_private_lines_between);
    ADD_TEST(a_line_that_moves_on_is_judged_by_samples);
    ADD_TEST(threads_shorter_than_a_period_are_judged);
    ADD_TEST(crowds_are_judged_whatever_the_machine_and_the_affinity);
    ADD_TEST(siblings_of_one_core_share_at_a_smaller_cost);
    ADD_TEST(a_cheap_line_is_found_among_hot_ones_that_nobody_fights_over);
    ADD_TEST(no_padded_program_has_a_finding);
    return g_test_run();
}
