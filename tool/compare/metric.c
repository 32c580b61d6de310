#include "compare/metric.h"

#include <string.h>

#include "base/error.h"

/* Any ratio of two such numbers is finite. */
#define LEAST_METRIC 1e-100
#define MOST_METRIC 1e100

GRegex *hm_metric_compile(const char *pattern, GError **error)
{
    if (!*pattern || !g_utf8_validate(pattern, -1, NULL)) {
        hm_fail(error, HM_ERROR_INVALID, "--metric takes a regular expression in UTF-8, not '%s'", pattern);
        return NULL;
    }
    GRegex *metric = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_NEWLINE_ANYCRLF, 0, error);
    g_prefix_error(error, "--metric: ");
    return metric;
}

/* `rest` is set to the text after it if the match ends there too, else to "". */
static char *last_capture(const GRegex *metric, const char *text, const char **rest)
{
    char *capture = NULL;
    int group = g_regex_get_capture_count(metric) > 0;
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(metric, text, G_REGEX_MATCH_NOTEMPTY, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_free(capture);
        capture = g_match_info_fetch(match, group) ?: g_strdup("");
        int match_end = 0, capture_end = -1;
        g_match_info_fetch_pos(match, 0, NULL, &match_end);
        g_match_info_fetch_pos(match, group, NULL, &capture_end);
        *rest = capture_end == match_end ? text + match_end : "";
    }
    return capture;
}

/* As the rest of 1,234,567 or of 1.2e+06 does. Decimals may be left off. */
static bool continues_number(const char *rest)
{
    return g_regex_match_simple("^(,[0-9]{3}(?![0-9])|(\\.[0-9]*)?[eE][-+]?[0-9])", rest, G_REGEX_ANCHORED,
                                0);
}

bool hm_metric_read(const GRegex *metric, const GString *output, double *value, GError **error)
{
    g_autofree char *text = g_utf8_make_valid(output->str, output->len);
    const char *rest = "";
    g_autofree char *capture = last_capture(metric, text, &rest);
    if (!capture)
        return hm_fail(error, HM_ERROR_NOT_FOUND, "printed nothing that matches --metric '%s'",
                       g_regex_get_pattern(metric));

    char *end;
    *value = g_ascii_strtod(g_strstrip(capture), &end);
    if (end == capture || *end)
        return hm_fail(error, HM_ERROR_INVALID, "gave --metric '%.60s', which is not a plain number%s",
                       capture,
                       g_regex_get_capture_count(metric) ? "" : "; put the number's part in parentheses");
    if (continues_number(rest))
        return hm_fail(
            error, HM_ERROR_INVALID,
            "gave --metric '%.60s', which may be only the start of a number, as '%.*s' follows; if it "
            "is all of it, put what follows in the pattern",
            capture, (int)strspn(rest, "0123456789,.eE+-"), rest);
    if (!(*value >= LEAST_METRIC && *value <= MOST_METRIC))
        return hm_fail(error, HM_ERROR_INVALID,
                       "gave --metric %.60s, but a ratio needs a finite number above 0", capture);
    return true;
}
