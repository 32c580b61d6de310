#include "base/intervals.h"
#include "base/map.h"
#include "tests/facts.h"

static bool is_even(HmKey key, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *context)
{
    return key.low % 2 == 0;
}

static void map_keeps_values_in_order_through_growth_and_removal(void)
{
    enum {
        COUNT = 5000
    };
    g_autoptr(HmMap) map = hm_map_new(sizeof(uint64_t), NULL);
    for (uint64_t i = 0; i < COUNT; i++) {
        uint64_t *value = hm_map_get(map, (HmKey){i << 32, i});
        g_assert_cmpuint(*value, ==, 0);
        *value = 3 * i;
    }
    hm_map_keep(map, is_even, NULL);
    g_assert_cmpuint(hm_map_size(map), ==, COUNT / 2);
    for (uint64_t i = 0; i < COUNT; i += 2) {
        g_assert_cmpuint(*(uint64_t *)hm_map_find(map, (HmKey){i << 32, i}), ==, 3 * i);
        g_assert_cmpuint(hm_map_key(map, i / 2).low, ==, i);
        g_assert_null(hm_map_find(map, (HmKey){(i + 1) << 32, i + 1}));
    }
}

static void intervals_agree_with_an_array_of_bytes(void)
{
    enum {
        SPACE = 200
    };
    int expected[SPACE] = {0};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(HmIntervals) intervals = hm_intervals_new(NULL);
    for (int step = 1; step <= 500; step++) {
        int start = g_rand_int_range(random, 0, SPACE),
            end = g_rand_int_range(random, start, MIN(start + 40, SPACE) + 1);
        int *value = step % 4 ? g_rc_box_dup(sizeof step, &step) : NULL;
        hm_intervals_set(intervals, start, end, value);
        for (int at = start; at < end; at++)
            expected[at] = value ? step : 0;
        if (value)
            g_rc_box_release(value);

        g_autoptr(HmIntervals) copy = hm_intervals_copy(intervals);
        for (int at = 0; at < SPACE; at++) {
            const int *found = hm_intervals_at(copy, at);
            g_assert_cmpint(found ? *found : 0, ==, expected[at]);
        }
    }
}

static void copies_of_intervals_change_independently(void)
{
    enum {
        SPACE = 200,
        COPIES = 4
    };
    int expected[COPIES][SPACE] = {0};
    HmIntervals *copies[COPIES];
    for (int i = 0; i < COPIES; i++)
        copies[i] = hm_intervals_new(NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int step = 1; step <= 2000; step++) {
        int changed = g_rand_int_range(random, 0, COPIES), start = g_rand_int_range(random, 0, SPACE - 20),
            end = start + g_rand_int_range(random, 0, 20);
        if (step % 16 == 0) {
            hm_intervals_free(copies[changed]);
            copies[changed] = hm_intervals_copy(copies[(changed + 1) % COPIES]);
            memcpy(expected[changed], expected[(changed + 1) % COPIES], sizeof expected[0]);
        }
        int *value = g_rc_box_dup(sizeof step, &step);
        hm_intervals_set(copies[changed], start, end, step % 5 ? value : NULL);
        g_rc_box_release(value);
        for (int at = start; at < end; at++)
            expected[changed][at] = step % 5 ? step : 0;

        for (int i = 0; i < COPIES; i++) {
            size_t pieces = 0;
            for (int at = 0; at < SPACE; at++) {
                const int *found = hm_intervals_at(copies[i], at);
                g_assert_cmpint(found ? *found : 0, ==, expected[i][at]);
                pieces += found && (!at || expected[i][at - 1] != *found);
            }
            g_assert_cmpuint(hm_intervals_count(copies[i]), ==, pieces);
        }
    }
    for (int i = 0; i < COPIES; i++)
        hm_intervals_free(copies[i]);
}

static void intervals_give_their_neighbours(void)
{
    g_autoptr(HmIntervals) intervals = hm_intervals_new(NULL);
    int *value = g_rc_box_new0(int);
    hm_intervals_set(intervals, 10, 20, value);
    hm_intervals_set(intervals, 30, 40, value);
    g_rc_box_release(value);
    g_assert_cmpuint(hm_intervals_from(intervals, 19)->start, ==, 10);
    g_assert_cmpuint(hm_intervals_from(intervals, 20)->start, ==, 30);
    g_assert_null(hm_intervals_from(intervals, 40));
    g_assert_null(hm_intervals_before(intervals, 19));
    g_assert_cmpuint(hm_intervals_before(intervals, 35)->start, ==, 10);
    g_assert_cmpuint(hm_intervals_before(intervals, 99)->start, ==, 30);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(map_keeps_values_in_order_through_growth_and_removal);
    ADD_TEST(intervals_agree_with_an_array_of_bytes);
    ADD_TEST(copies_of_intervals_change_independently);
    ADD_TEST(intervals_give_their_neighbours);
    return g_test_run();
}
