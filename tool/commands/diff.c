/* `hitmap diff`: what became of the contention between two recordings. */
#include "render/diff.h"
#include "base/error.h"
#include "commands/commands.h"
#include "commands/input.h"
#include "commands/result.h"
#include "render/html/html.h"
#include "term/messages.h"

static HmProfile *analyze_file(const char *path, const HmAnalysisOptions *options, GError **error)
{
    HmProfile *profile = hm_profile_open(path, options, error);
    if (profile && !profile->complete)
        hm_say("%s was cut short; using what it holds", path);
    return profile;
}

static bool diff_files(char **paths, const HmInputFlags *input, HmResultFlags *result, bool everything,
                       GError **error)
{
    if (g_strv_length(paths) != 2)
        return hm_fail(error, HM_ERROR_INVALID, "diff takes two recordings, BEFORE and AFTER, not %u",
                       g_strv_length(paths));
    if (g_str_equal(paths[0], "-") && g_str_equal(paths[1], "-"))
        return hm_fail(error, HM_ERROR_INVALID, "only one of the recordings can be standard input");
    if (!hm_refuse_overwriting(result->path, paths, error) || !hm_result_flags_check(result, error))
        return false;

    g_autoptr(HmProfile) before = analyze_file(paths[0], &input->options, error);
    g_autoptr(HmProfile) after = before ? analyze_file(paths[1], &input->options, error) : NULL;
    g_autoptr(HmDiff) diff = after ? hm_diff(before, paths[0], after, paths[1], error) : NULL;
    if (!diff)
        return false;
    if (before->ignored_pointers)
        hm_say(
            "pointers are read while recording, so diff --layout cannot add them; give the file to record");

    g_autoptr(GString) text = g_string_new(NULL);
    HmRenderOptions options = hm_result_render_options(result, everything);
    if (result->wants_json)
        hm_json_print(hm_diff_to_json(diff), text);
    else
        hm_render_diff_text(diff, &options, text);
    if (result->wants_html)
        hm_html_wrap("diff", hm_diff_to_json(diff), text);
    return hm_output_write(result->output, text, error);
}

int hm_command_diff(char **arguments)
{
    g_auto(HmInputFlags) input;
    g_auto(HmResultFlags) result;
    hm_input_flags_init(&input);
    hm_result_flags_init(&result);
    hm_result_flags_offer_html(&result);
    gboolean everything = FALSE;
    const GOptionEntry own[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &everything, "Show every field in text, as JSON always does", NULL},
        {0}};
    HmVerb verb = {"BEFORE AFTER",
                   "Says which contention is gone, which is new and where it moved, between two recordings\n"
                   "or perf.data files.",
                   {result.entries, own, HM_INPUT_GROUPS(input)},
                   false};

    g_autoptr(GError) error = NULL;
    g_auto(GStrv) paths = hm_parse_flags(&verb, arguments, &error);
    if (!paths || !hm_input_flags_check(&input, result.path, &error) ||
        !diff_files(paths, &input, &result, everything, &error))
        return hm_exit_with(HM_EXIT_BAD_INPUT, error);
    return HM_EXIT_OK;
}
