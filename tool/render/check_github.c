/* A check as GitHub Actions' workflow commands, which put each result on its line in a pull request. */
#include <string.h>

#include "render/check.h"
#include "term/printable.h"

char *hm_workspace_path(const char *path)
{
    g_autofree char *here = g_get_current_dir();
    g_autofree char *root = g_canonicalize_filename(g_getenv("GITHUB_WORKSPACE") ?: here, NULL);
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    size_t length = strlen(root);
    return g_strdup(g_str_has_prefix(whole, root) && whole[length] == '/' ? whole + length + 1 : whole);
}

static void append_escaped(GString *out, const char *text, const char *special)
{
    for (; *text; text++) {
        if (strchr(special, *text))
            g_string_append_printf(out, "%%%02X", *text);
        else
            g_string_append_c(out, *text);
    }
}

static void annotate(GString *out, const char *level, const char *file, unsigned line, const char *title,
                     const char *printable)
{
    g_autofree char *path = hm_workspace_path(file);
    g_autofree char *printable_path = hm_printable(path), *printable_title = hm_printable(title);
    g_string_append_printf(out, "::%s file=", level);
    append_escaped(out, printable_path, "%:,");
    g_string_append_printf(out, ",line=%u,title=", MAX(line, 1));
    append_escaped(out, printable_title, "%:,");
    g_string_append(out, "::");
    append_escaped(out, printable, "%\n");
    g_string_append_c(out, '\n');
}

void hm_render_check_github(const HmCheck *check, G_GNUC_UNUSED const HmRenderOptions *options, GString *out)
{
    for (guint i = 0; i < check->results->len; i++) {
        const HmResult *result = hm_check_result(check, i);
        if (result->outcome == HM_HOLDS)
            continue;
        g_autofree char *title =
            g_strdup_printf("%s: %s", hm_rule_outcome_name(result->outcome), result->text);
        g_autofree char *details = hm_result_details(result);
        annotate(out, result->outcome == HM_BROKEN ? "error" : "notice", result->file, result->line, title,
                 *details ? details : "The other rules rest on this, and nothing has verified it.");
    }
    g_autofree char *summary = hm_check_summary(check);
    g_string_append_printf(out, "%s\n", summary);
}

void hm_render_mistakes_github(const HmCheck *check, GString *out)
{
    for (guint i = 0; i < check->mistakes->len; i++) {
        const HmMistake *mistake = &g_array_index(check->mistakes, HmMistake, i);
        g_autofree char *text = hm_printable(mistake->text);
        annotate(out, "error", mistake->file, mistake->line, "hitmap check", text);
    }
}
