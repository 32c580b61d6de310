/* The public view of a check. */
#include "api/error.h"
#include "api/options.h"
#include "base/error.h"
#include "base/text.h"
#include "rules/run.h"

struct hitmap_check {
    /* Results may borrow the names in these two. */
    HmLayout *tables;
    HmSubject *subject;
    HmCheck *check;
    const char *note;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(hitmap_check, hitmap_check_free)

static bool refuse_mistakes(const HmCheck *check, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < check->mistakes->len; i++) {
        g_autofree char *mistake = hm_check_mistake_text(check, i);
        g_string_append_printf(text, "%s%s", i ? "\n" : "", mistake);
    }
    return !check->mistakes->len || hm_fail(error, HM_ERROR_INVALID, "%s", text->str);
}

static bool run(hitmap_check *check, char *const *files, const hitmap_options *options, GError **error)
{
    if (!files || !*files)
        return hm_fail(error, HM_ERROR_INVALID, "there is no file to check");
    if (!options || (!options->rules && !options->baseline))
        return hm_fail(error, HM_ERROR_INVALID, "the options have no rules and no baseline to check");
    HmSubjectOptions subject = {.files = files};
    HmCheckOptions asked = {
        .rules = options->rules, .baseline = options->baseline, .line_size = options->line_size};
    if (!hm_api_analysis_options(options, &subject.analysis, &check->tables, error) ||
        !(check->subject = hm_subject_open(&subject, error)) ||
        !(check->check = hm_check_run(check->subject, &asked, NULL, error)))
        return false;
    if (check->subject->wide_lines && !options->line_size)
        check->note =
            hm_keep_printf(check->check->strings,
                           "%s is for a machine whose lines are longer than %d bytes; set the line size.",
                           check->subject->wide_lines, HM_CHECK_LINE_SIZE);
    return refuse_mistakes(check->check, error);
}

hitmap_check *hitmap_check_run(const char *const *files, const hitmap_options *options, hitmap_error **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(hitmap_check) check = g_new0(hitmap_check, 1);
    return run(check, (char *const *)files, options, &failure) ? g_steal_pointer(&check)
                                                               : hm_api_fail(error, failure);
}

void hitmap_check_free(hitmap_check *check)
{
    if (!check)
        return;
    hm_check_free(check->check);
    hm_subject_free(check->subject);
    hm_layout_free(check->tables);
    g_free(check);
}

bool hitmap_check_passed(const hitmap_check *check)
{
    return !check->check->counts[HM_BROKEN];
}

const char *hitmap_check_note(const hitmap_check *check, size_t index)
{
    return index == 0 ? check->note : NULL;
}

const hitmap_result *hitmap_check_result(const hitmap_check *check, size_t index)
{
    return index < check->check->results->len ? (const hitmap_result *)hm_check_result(check->check, index)
                                              : NULL;
}

static const HmResult *result_of(const hitmap_result *result)
{
    return (const HmResult *)result;
}

const char *hitmap_result_rule(const hitmap_result *result)
{
    return result_of(result)->text;
}

const char *hitmap_result_file(const hitmap_result *result)
{
    return result_of(result)->file;
}

uint32_t hitmap_result_line(const hitmap_result *result)
{
    return result_of(result)->line;
}

const char *hitmap_result_outcome(const hitmap_result *result)
{
    return hm_rule_outcome_name(result_of(result)->outcome);
}

const char *hitmap_result_note(const hitmap_result *result)
{
    return result_of(result)->note;
}

const hitmap_violation *hitmap_result_violation(const hitmap_result *result, size_t index)
{
    const GArray *violations = result_of(result)->violations;
    return index < violations->len ? (const hitmap_violation *)&g_array_index(violations, HmViolation, index)
                                   : NULL;
}

const char *hitmap_violation_problem(const hitmap_violation *violation)
{
    return ((const HmViolation *)violation)->problem;
}

const char *hitmap_violation_fix(const hitmap_violation *violation)
{
    return ((const HmViolation *)violation)->remedy;
}
