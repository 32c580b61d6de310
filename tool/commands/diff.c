/* `hitmap diff`: what became of the contention between two recordings. */
#include "render/diff.h"
#include "base/error.h"
#include "commands/commands.h"
#include "commands/flags.h"
#include "commands/result.h"
#include "render/messages.h"
#include "render/page.h"

static HmProfile *analyze_file(const char *path, const HmLayoutFlags *layout, GError **error)
{
    g_autoptr(HmReader) recording = hm_reader_open(path, error);
    HmAnalysisOptions options = {.line_size = layout->line_size, .tables = layout->tables};
    HmProfile *profile = recording ? hm_analyze(recording, &options, error) : NULL;
    if (profile && !profile->complete)
        hm_say("%s was cut short; using what it holds", path);
    return profile;
}

static bool diff_files(char **paths, const HmLayoutFlags *layout, HmResultFlags *result, bool everything,
                       GError **error)
{
    if (g_strv_length(paths) != 2)
        return hm_fail(error, HM_ERROR_INVALID, "diff takes two recordings, BEFORE and AFTER, not %u",
                       g_strv_length(paths));
    for (char **path = paths; *path; path++)
        if (result->path && hm_same_file(result->path, *path))
            return hm_fail(error, HM_ERROR_INVALID, "the result would overwrite the recording %s", *path);
    if (!hm_result_flags_check(result, error))
        return false;

    g_autoptr(HmProfile) before = analyze_file(paths[0], layout, error);
    g_autoptr(HmProfile) after = before ? analyze_file(paths[1], layout, error) : NULL;
    g_autoptr(HmDiff) diff = after ? hm_diff(before, paths[0], after, paths[1], error) : NULL;
    if (!diff)
        return false;
    if (before->ignored_pointers)
        hm_say(
            "pointers are read while recording, so diff --layout cannot add them; give the file to record");

    g_autoptr(GString) text = g_string_new(NULL);
    HmRenderOptions options = {.colour = hm_wants_colour(result->output->fd), .everything = everything};
    if (result->wants_json)
        hm_render_diff_json(diff, text);
    else
        hm_render_diff_text(diff, &options, text);
    return hm_output_write(result->output, text, error);
}

int hm_command_diff(char **arguments)
{
    g_auto(HmLayoutFlags) layout;
    g_auto(HmResultFlags) result;
    hm_layout_flags_init(&layout);
    hm_result_flags_init(&result);
    gboolean everything = FALSE;
    const GOptionEntry own[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &everything, "Show every field in text, as JSON always does", NULL},
        {0}};
    HmVerb verb = {"BEFORE AFTER",
                   "Says which contention is gone, which is new and where it moved, between two recordings.",
                   {result.entries, own, layout.entries},
                   false};

    g_autoptr(GError) error = NULL;
    g_auto(GStrv) paths = hm_parse_flags(&verb, arguments, &error);
    if (!paths || !hm_layout_flags_check(&layout, &error) ||
        !diff_files(paths, &layout, &result, everything, &error))
        return hm_exit_with(HM_EXIT_BAD_INPUT, error);
    return HM_EXIT_OK;
}
