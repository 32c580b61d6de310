#include <math.h>

#include "stats/paired.h"
#include "stats/proportion.h"
#include "stats/series.h"
#include "tests/facts.h"

#define SCORE_95 1.959964

enum {
    PAIRS = 20,
    TRIALS = 4000,
};

static void assert_interval(HmEstimate estimate, double low, double high, double epsilon)
{
    g_assert_cmpfloat_with_epsilon(estimate.low, low, epsilon);
    g_assert_cmpfloat_with_epsilon(estimate.high, high, epsilon);
}

static void critical_values_match_the_table_of_t(void)
{
    static const struct {
        size_t degrees;
        double at_95, at_99;
    } table[] = {{1, 12.706, 63.657}, {2, 4.303, 9.925},  {3, 3.182, 5.841},  {4, 2.776, 4.604},
                 {9, 2.262, 3.250},   {19, 2.093, 2.861}, {30, 2.042, 2.750}, {100, 1.984, 2.626}};
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        g_assert_cmpfloat_with_epsilon(hm_student_critical(0.95, table[i].degrees), table[i].at_95, 5e-4);
        g_assert_cmpfloat_with_epsilon(hm_student_critical(0.99, table[i].degrees), table[i].at_99, 5e-4);
    }
    g_assert_cmpfloat_with_epsilon(hm_student_critical(0.95, 9999), SCORE_95, 5e-4);
}

/* Cushny and Peebles's sleep data, from Student (1908), as logarithms; the interval is that of R's t.test. */
static void paired_interval_matches_students_example(void)
{
    double a[] = {0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0};
    double b[] = {1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4};
    for (size_t i = 0; i < G_N_ELEMENTS(a); i++) {
        a[i] = exp(a[i]);
        b[i] = exp(b[i]);
    }
    HmEstimate ratio = hm_paired_ratio(a, b, G_N_ELEMENTS(a));
    g_assert_cmpfloat_with_epsilon(ratio.value, exp(1.58), 1e-9);
    assert_interval(ratio, exp(0.7001142), exp(2.4598858), 1e-5);
    assert_interval(hm_paired_ratio(b, a, G_N_ELEMENTS(a)), 1 / ratio.high, 1 / ratio.low, 1e-9);
}

/* The examples of Newcombe (1998), Statistics in Medicine 17, pages 857 and 873. */
static void share_intervals_match_newcombes_examples(void)
{
    assert_interval(hm_estimate_share(81. / 263, 263, SCORE_95), 0.2553, 0.3662, 1e-4);
    assert_interval(hm_estimate_share(1. / 29, 29, SCORE_95), 0.0061, 0.1718, 1e-4);
    assert_interval(hm_estimate_share(0, 20, SCORE_95), 0, 0.1611, 1e-4);
    assert_interval(hm_share_difference(hm_estimate_share(48. / 80, 80, SCORE_95),
                                        hm_estimate_share(56. / 70, 70, SCORE_95)),
                    0.0524, 0.3339, 1e-4);
}

static void a_verdict_needs_the_whole_interval(void)
{
    static const struct {
        double low, high;
        HmOutcome if_higher_is_better, if_lower_is_better;
    } cases[] = {
        {1.001, 1.3, HM_OUTCOME_BETTER, HM_OUTCOME_WORSE},
        {0.7, 0.999, HM_OUTCOME_WORSE, HM_OUTCOME_BETTER},
        {0.999, 1.3, HM_OUTCOME_UNCLEAR, HM_OUTCOME_UNCLEAR},
        {0.97, 1.01, HM_OUTCOME_UNCLEAR, HM_OUTCOME_UNCLEAR},
        {0.981, 1.019, HM_OUTCOME_SAME, HM_OUTCOME_SAME},
        {1.005, 1.015, HM_OUTCOME_SAME, HM_OUTCOME_SAME},
        {NAN, NAN, HM_OUTCOME_UNCLEAR, HM_OUTCOME_UNCLEAR},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        HmEstimate ratio = {sqrt(cases[i].low * cases[i].high), cases[i].low, cases[i].high};
        g_assert_cmpint(hm_outcome_of(ratio, 0.02, false), ==, cases[i].if_higher_is_better);
        g_assert_cmpint(hm_outcome_of(ratio, 0.02, true), ==, cases[i].if_lower_is_better);
    }
}

static double normal(GRand *random)
{
    double radius = sqrt(-2 * log(1 - g_rand_double(random)));
    return radius * cos(2 * M_PI * g_rand_double(random));
}

typedef struct {
    double noise;
    double slowing;     /* with each run */
    double second_gain; /* for the run that finds the caches warm */
    double stalls;      /* the part of runs that take twice as long */
} Machine;

/* How often the interval holds the true ratio. */
static double coverage_on(Machine machine, double ratio)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned covered = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        bool b_first[PAIRS];
        double times[2][PAIRS];
        hm_draw_order(random, b_first, PAIRS);
        for (int run = 0; run < 2 * PAIRS; run++) {
            int pair = run / 2, turn = run % 2, side = turn ^ b_first[pair];
            times[side][pair] =
                exp(machine.noise * normal(random) + machine.slowing * run - machine.second_gain * turn);
            times[side][pair] *= (side ? ratio : 1) * (g_rand_double(random) < machine.stalls ? 2 : 1);
        }
        HmEstimate estimate = hm_paired_ratio(times[0], times[1], PAIRS);
        covered += estimate.low <= ratio && ratio <= estimate.high;
    }
    return (double)covered / TRIALS;
}

static void the_interval_holds_the_truth_19_times_in_20(void)
{
    g_assert_cmpfloat_with_epsilon(coverage_on((Machine){.noise = 0.05}, 1), 0.95, 0.01);
    g_assert_cmpfloat_with_epsilon(coverage_on((Machine){.noise = 0.3}, 1.1), 0.95, 0.01);
}

static void drift_order_and_stalls_fake_no_difference(void)
{
    g_assert_cmpfloat(coverage_on((Machine){.noise = 0.01, .slowing = 0.02}, 1), >, 0.94);
    g_assert_cmpfloat(coverage_on((Machine){.noise = 0.01, .second_gain = 0.1}, 1), >, 0.94);
    g_assert_cmpfloat(coverage_on((Machine){.noise = 0.01, .stalls = 0.1}, 1), >, 0.94);
}

static void b_goes_first_in_half_of_the_pairs_and_in_any_of_them(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    double firsts[5] = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        bool b_first[G_N_ELEMENTS(firsts)];
        hm_draw_order(random, b_first, G_N_ELEMENTS(b_first));
        int count = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(b_first); i++) {
            count += b_first[i];
            firsts[i] += b_first[i];
        }
        g_assert_true(count == 2 || count == 3);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(firsts); i++)
        g_assert_cmpfloat_with_epsilon(firsts[i] / TRIALS, 0.5, 0.03);
}

static void drift_must_be_certain_and_notable(void)
{
    const double rising[] = {100, 101, 102, 103, 104, 105, 106, 107, 108, 109};
    const double slightly[] = {1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007, 1008, 1009};
    const double shuffled[] = {103, 109, 100, 106, 101, 108, 104, 102, 107, 105};
    /* All 45 pairs rise, and the variance for ten values is 125. */
    g_assert_cmpfloat_with_epsilon(hm_trend_score(rising, 10), 44 / sqrt(125), 1e-9);
    g_assert_cmpfloat_with_epsilon(hm_drift(rising, 10), 107. / 102 - 1, 1e-9);
    g_assert_cmpfloat(hm_drift(rising, 4), ==, 0);
    g_assert_cmpfloat(hm_drift(slightly, 10), ==, 0);
    g_assert_cmpfloat(hm_drift(shuffled, 10), ==, 0);
}

static void an_outlier_must_be_far_from_the_median(void)
{
    bool marks[6];
    g_assert_cmpuint(hm_mark_outliers((double[]){100, 102, 150, 99, 101, 98}, 6, marks), ==, 1);
    g_assert_true(marks[2]);
    g_assert_cmpuint(hm_mark_outliers((double[]){100, 100, 101, 100, 100, 100}, 6, marks), ==, 0);
    g_assert_cmpuint(hm_mark_outliers((double[]){100, 130, 150, 70, 110, 85}, 6, marks), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(critical_values_match_the_table_of_t);
    ADD_TEST(paired_interval_matches_students_example);
    ADD_TEST(share_intervals_match_newcombes_examples);
    ADD_TEST(a_verdict_needs_the_whole_interval);
    ADD_TEST(the_interval_holds_the_truth_19_times_in_20);
    ADD_TEST(drift_order_and_stalls_fake_no_difference);
    ADD_TEST(b_goes_first_in_half_of_the_pairs_and_in_any_of_them);
    ADD_TEST(drift_must_be_certain_and_notable);
    ADD_TEST(an_outlier_must_be_far_from_the_median);
    return g_test_run();
}
