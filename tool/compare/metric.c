#include "compare/metric.h"

#include <string.h>

#include "base/error.h"

/* Any ratio of two such numbers is finite. */
#define LEAST_METRIC 1e-100
#define MOST_METRIC 1e100

enum {
    CONTEXT_BYTES = 3 /* as in "1e+" */
};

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

/* Offsets in the output. */
typedef struct {
    int start, end;
} Span;

static bool find_last(const GRegex *metric, const char *text, Span *whole, Span *capture)
{
    bool found = false;
    int group = g_regex_get_capture_count(metric) > 0;
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(metric, text, G_REGEX_MATCH_NOTEMPTY, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        found = true;
        g_match_info_fetch_pos(match, 0, &whole->start, &whole->end);
        if (!g_match_info_fetch_pos(match, group, &capture->start, &capture->end) || capture->start < 0)
            *capture = (Span){0};
    }
    return found;
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

/*
 * Whether the capture is only a part of something like 1,234, 0.5, 1e+06 or -5. Punctuation that the pattern
 * itself matches is meant as a separator.
 */
static bool is_fragment(const char *text, Span whole, Span capture)
{
    int context = MIN(capture.start, CONTEXT_BYTES);
    g_autofree char *before = g_strndup(text + capture.start - context, context);
    const char *after = text + capture.end;
    if (!g_ascii_isspace(text[capture.start]) &&
        matches(capture.start == whole.start ? "(\\d([.,]|[eE][-+]?)?|(^|[\\s=:])[-.])\\z" : "\\d\\z",
                before))
        return true;
    return !g_ascii_isspace(after[-1]) &&
           matches(capture.end >= whole.end ? "^([.,]|\\.?[eE][-+]?)?\\d" : "^\\d", after);
}

bool hm_metric_read(const GRegex *metric, const GString *output, double *value, GError **error)
{
    g_autofree char *text = g_utf8_make_valid(output->str, output->len);
    Span whole, span;
    if (!find_last(metric, text, &whole, &span))
        return hm_fail(error, HM_ERROR_NOT_FOUND, "printed nothing that matches --metric '%s'",
                       g_regex_get_pattern(metric));
    /* Without its decimals, 12.9 would be 8% less than 13.0. */
    if (span.end == whole.end && matches("^\\.\\d", text + span.end))
        span.end += 1 + (int)strspn(text + span.end + 1, "0123456789");

    g_autofree char *capture = g_strstrip(g_strndup(text + span.start, span.end - span.start));
    char *end;
    *value = g_ascii_strtod(capture, &end);
    if (end == capture || *end)
        return hm_fail(error, HM_ERROR_INVALID, "gave --metric '%.60s', which is not a plain number%s",
                       capture,
                       g_regex_get_capture_count(metric) ? "" : "; put the number's part in parentheses");
    if (is_fragment(text, whole, span))
        return hm_fail(
            error, HM_ERROR_INVALID,
            "gave --metric '%.60s', which may be only a part of a number; capture all of it, or put "
            "what lies on both sides of it in the pattern",
            capture);
    if (!(*value >= LEAST_METRIC && *value <= MOST_METRIC))
        return hm_fail(error, HM_ERROR_INVALID,
                       "gave --metric %.60s, but a ratio needs a finite number above 0", capture);
    return true;
}
