/* The public functions, for the sanitizers to see. tool/tests/files/test_library.py checks their values. */
#include <hitmap/analyze.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/facts.h"
#include "tests/scene.h"

#include <hitmap/layout.h>

typedef struct {
    uint64_t head, tail;
} Queue;
HITMAP_LAYOUT(Queue, head, tail);

#define THIS_PROGRAM "/proc/self/exe"

/* It stays open until the program ends. */
static char *path_of(int fd)
{
    return g_strdup_printf("/proc/self/fd/%d", fd);
}

static char *file_with(const char *text)
{
    int fd = memfd_create("text", 0);
    g_assert_cmpint(write(fd, text, strlen(text)), ==, strlen(text));
    return path_of(fd);
}

static char *record_neighbours(void)
{
    Scene scene = scene_begin();
    char *path = path_of(dup(scene.fd));
    scene_play(&scene, (const Actor[]){{1, 0, {{0, 8, HM_WRITE}}}, {2, 1, {{8, 8, HM_WRITE}}}, {0}});
    hm_reader_free(scene_end(&scene));
    return path;
}

static void assert_says(hitmap_error *error, const char *pattern)
{
    if (!g_pattern_match_simple(pattern, hitmap_error_message(error)))
        g_assert_cmpstr(hitmap_error_message(error), ==, pattern);
    hitmap_error_free(error);
}

static void a_profile_outlives_its_options(void)
{
    g_autofree char *path = record_neighbours();
    hitmap_options *options = hitmap_options_new();
    hitmap_options_set_line_size(options, 128);
    hitmap_options_add_layout(options, THIS_PROGRAM);
    hitmap_profile *profile = hitmap_profile_open(path, options, NULL);
    hitmap_options_free(options);

    g_assert_cmpuint(hitmap_profile_line_size(profile), ==, 128);
    const hitmap_line *line = hitmap_profile_line(profile, 0);
    g_assert_cmphex(hitmap_line_address(line), ==, SCENE_LINE);
    g_assert_cmpstr(hitmap_access_field(hitmap_line_access(line, 1)), ==, "[heap]+0x8");
    g_assert_null(hitmap_line_access(line, 2));
    g_assert_null(hitmap_profile_line(profile, 1));
    g_assert_null(hitmap_profile_field(profile, SIZE_MAX));
    hitmap_profile_free(profile);
}

static void an_unknown_count_is_not_zero(void)
{
    g_autofree char *path = record_neighbours();
    hitmap_profile *profile = hitmap_profile_open(path, NULL, NULL);
    const hitmap_line *line = hitmap_profile_line(profile, 0);
    const hitmap_count unknown[] = {HITMAP_COUNT_HITM, HITMAP_COUNT_TRANSFERS_FALSE, (hitmap_count)1000};
    uint64_t value = 77;
    for (size_t i = 0; i < G_N_ELEMENTS(unknown); i++) {
        g_assert_false(hitmap_profile_count(profile, unknown[i], &value));
        g_assert_false(hitmap_line_count(line, unknown[i], &value));
        g_assert_false(hitmap_access_count(hitmap_line_access(line, 0), unknown[i], &value));
    }
    g_assert_cmpuint(value, ==, 77);
    g_assert_true(hitmap_profile_count(profile, HITMAP_COUNT_LOST, &value));
    g_assert_cmpuint(value, ==, 0);
    hitmap_profile_free(profile);
}

static void bad_options_are_errors(void)
{
    g_autofree char *path = record_neighbours();
    hitmap_error *error = NULL;
    hitmap_options *options = hitmap_options_new();
    hitmap_options_add_layout(options, "/no/such/tables");
    g_assert_null(hitmap_profile_open(path, options, &error));
    assert_says(error, "*/no/such/tables*");
    hitmap_options_set_symfs(options, path);
    g_assert_null(hitmap_profile_open(path, options, &error));
    assert_says(error, "symfs must be a folder*");
    hitmap_options_set_line_size(options, 48);
    g_assert_null(hitmap_profile_open(path, options, &error));
    assert_says(error, "*not 48");
    g_assert_null(hitmap_profile_open(path, options, NULL));
    hitmap_options_free(options);
}

static hitmap_check *check_this_program(const char *rules, hitmap_error **error)
{
    g_autofree char *path = file_with(rules);
    hitmap_options *options = hitmap_options_new();
    hitmap_options_add_rules(options, path);
    hitmap_check *check = hitmap_check_run((const char *[]){THIS_PROGRAM, NULL}, options, error);
    hitmap_options_free(options);
    return check;
}

static void a_broken_rule_is_a_result(void)
{
    hitmap_check *check = check_this_program("size Queue == 16\napart Queue.head Queue.tail\n", NULL);
    g_assert_false(hitmap_check_passed(check));
    const hitmap_result *size = hitmap_check_result(check, 0), *apart = hitmap_check_result(check, 1);
    g_assert_cmpstr(hitmap_result_outcome(size), ==, "holds");
    g_assert_null(hitmap_result_violation(size, 0));
    g_assert_cmpstr(hitmap_result_outcome(apart), ==, "broken");
    g_assert_true(g_str_has_prefix(hitmap_result_file(apart), "/proc/self/fd/"));
    g_assert_nonnull(strstr(hitmap_violation_problem(hitmap_result_violation(apart, 0)), "tail"));
    g_assert_null(hitmap_check_result(check, 2));
    hitmap_check_free(check);
}

static void a_check_that_judges_nothing_never_passes(void)
{
    hitmap_error *error = NULL;
    g_assert_null(check_this_program("size Queue == 16\nsize Quene == 16\nnonsense\n", &error));
    assert_says(error, "*:2: *Quene*\n*:3: *nonsense*");
    g_assert_null(check_this_program("# empty\n", &error));
    assert_says(error, "*: it has no rules");
    g_assert_null(hitmap_check_run((const char *[]){THIS_PROGRAM, NULL}, NULL, &error));
    assert_says(error, "*no rules and no baseline*");
    g_assert_null(hitmap_check_run((const char *[]){NULL}, NULL, &error));
    assert_says(error, "there is no file to check");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(a_profile_outlives_its_options);
    ADD_TEST(an_unknown_count_is_not_zero);
    ADD_TEST(bad_options_are_errors);
    ADD_TEST(a_broken_rule_is_a_result);
    ADD_TEST(a_check_that_judges_nothing_never_passes);
    return g_test_run();
}
