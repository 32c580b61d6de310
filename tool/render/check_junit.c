/* A check as JUnit XML: a test case for each rule. One that is waived or only assumed counts as skipped. */
#include "render/check.h"
#include "term/printable.h"

/* XML cannot hold control characters, or the two that end Unicode's first plane, even as references. */
static char *xml_text(const char *text, bool is_printable)
{
    g_autofree char *printable = is_printable ? g_strdup(text) : hm_printable(text);
    g_autoptr(GString) allowed = g_string_new(printable);
    g_string_replace(allowed, "\xef\xbf\xbe", "\\ufffe", 0);
    g_string_replace(allowed, "\xef\xbf\xbf", "\\uffff", 0);
    return g_markup_escape_text(allowed->str, allowed->len);
}

static void print_case(const HmResult *result, GString *out)
{
    g_autofree char *details = hm_result_details(result);
    g_autofree char *name = xml_text(result->text, false), *file = xml_text(result->file, false),
                    *body = xml_text(details, true);
    g_string_append_printf(out,
                           "    <testcase name=\"%s\" classname=\"%s\" file=\"%s\" line=\"%u\" time=\"0\">",
                           name, file, file, result->line);
    if (result->outcome == HM_BROKEN) {
        g_autofree char *message = xml_text(g_array_index(result->violations, HmViolation, 0).problem, false);
        g_string_append_printf(out, "<failure type=\"%s\" message=\"%s\">%s:%u: %s</failure>", result->kind,
                               message, file, result->line, body);
    } else if (result->outcome != HM_HOLDS) {
        g_autofree char *reason =
            xml_text(result->outcome == HM_WAIVED ? result->waiver : "not verified", false);
        g_string_append_printf(out, "<skipped message=\"%s: %s\">%s</skipped>",
                               hm_rule_outcome_name(result->outcome), reason, body);
    } else if (*body) {
        g_string_append_printf(out, "<system-out>%s</system-out>", body);
    }
    g_string_append(out, "</testcase>\n");
}

void hm_render_check_junit(const HmCheck *check, G_GNUC_UNUSED const HmRenderOptions *options, GString *out)
{
    g_autofree char *counts = g_strdup_printf("tests=\"%u\" failures=\"%u\" errors=\"0\"",
                                              check->results->len, check->counts[HM_BROKEN]);
    g_string_append_printf(out,
                           "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n"
                           "  <testsuite name=\"hitmap check\" %s skipped=\"%u\" time=\"0\">\n",
                           counts, counts, check->counts[HM_WAIVED] + check->counts[HM_ASSUMED]);
    for (guint i = 0; i < check->results->len; i++)
        print_case(hm_check_result(check, i), out);
    g_string_append(out, "  </testsuite>\n</testsuites>\n");
}
