#include "rules/run.h"

#include "base/error.h"
#include "rules/text_file.h"

static HmBaseline *read_baseline(const HmCheckOptions *options, GError **error)
{
    bool exists = g_file_test(options->baseline, G_FILE_TEST_EXISTS);
    if (!exists && !options->accept) {
        hm_fail(error, HM_ERROR_NOT_FOUND, "there is no baseline %s; --accept writes it", options->baseline);
        return NULL;
    }
    HmBaseline *baseline = exists ? hm_baseline_read(options->baseline, options->accept, error)
                                  : hm_baseline_new(HM_CHECK_LINE_SIZE);
    if (baseline)
        baseline->line_size = options->line_size ?: baseline->line_size;
    return baseline;
}

HmCheck *hm_check_run(const HmSubject *subject, const HmCheckOptions *options, HmBaseline **baseline,
                      GError **error)
{
    g_autoptr(HmBaseline) saved = NULL;
    if (options->baseline &&
        !(hm_subject_require_tables(subject, error) && (saved = read_baseline(options, error))))
        return NULL;
    uint32_t usual = saved && !options->rules ? saved->line_size : HM_CHECK_LINE_SIZE;
    g_autoptr(HmCheck) check = hm_check_new(options->line_size ?: usual);
    for (char *const *path = options->rules; path && *path; path++) {
        g_auto(GStrv) lines = hm_text_file_lines(*path, error);
        if (!lines)
            return NULL;
        hm_check_rules(check, subject, *path, lines);
    }
    if (saved && !check->mistakes->len)
        hm_check_baseline(check, subject, saved, options->accept);
    if (baseline)
        *baseline = g_steal_pointer(&saved);
    return g_steal_pointer(&check);
}

char *hm_check_mistake_text(const HmCheck *check, guint index)
{
    const HmMistake *mistake = &g_array_index(check->mistakes, HmMistake, index);
    return mistake->line ? g_strdup_printf("%s:%u: %s", mistake->file, mistake->line, mistake->text)
                         : g_strdup_printf("%s: %s", mistake->file, mistake->text);
}
