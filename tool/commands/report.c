#include "commands/report.h"

#include "base/error.h"
#include "commands/commands.h"
#include "render/messages.h"
#include "render/page.h"

void hm_report_flags_init(HmReportFlags *flags)
{
    *flags = (HmReportFlags){
        .entries = {
            {"output", 'o', 0, G_OPTION_ARG_FILENAME, &flags->path,
             "Write the report here, not to standard output", "FILE"},
            {"format", 0, 0, G_OPTION_ARG_FILENAME, &flags->format, "text or json (default: text)", "NAME"},
            {"all", 0, 0, G_OPTION_ARG_NONE, &flags->everything,
             "Show every line and row in text, as JSON always does", NULL},
        }};
}

bool hm_report_flags_check(HmReportFlags *flags, const char *recording, GError **error)
{
    if (!flags->format || g_str_equal(flags->format, "text"))
        flags->render = hm_render_text;
    else if (g_str_equal(flags->format, "json"))
        flags->render = hm_render_json;
    else
        return hm_fail(error, HM_ERROR_INVALID, "--format takes text or json, not '%s'", flags->format);
    if (flags->path && hm_same_file(flags->path, recording))
        return hm_fail(error, HM_ERROR_INVALID, "the report would overwrite the recording %s", recording);
    flags->output = hm_output_open(flags->path, 0666, error);
    return flags->output != NULL;
}

void hm_report_flags_clear(HmReportFlags *flags)
{
    g_free(flags->format);
    g_free(flags->path);
    hm_output_free(flags->output);
}

bool hm_report(const HmReportFlags *flags, HmReader *recording, const HmAnalysisOptions *options,
               GError **error)
{
    g_autoptr(HmProfile) profile = hm_analyze(recording, options, error);
    if (!profile)
        return false;
    if (!profile->complete)
        hm_say("%s was cut short; reporting what it holds", hm_reader_name(recording));
    if (profile->ignored_pointers)
        hm_say(
            "pointers are read while recording, so report --layout cannot add them; give the file to record");
    g_autoptr(GString) text = g_string_new(NULL);
    flags->render(profile, &(HmRenderOptions){hm_wants_colour(flags->output->fd), flags->everything}, text);
    return hm_output_write(flags->output, text, error);
}

static bool report_file(char **words, const HmLayoutFlags *layout, HmReportFlags *flags, GError **error)
{
    if (g_strv_length(words) > 1)
        return hm_fail(error, HM_ERROR_INVALID, "report takes one recording, and %s is a second", words[1]);
    const char *path = words[0] ?: HM_DEFAULT_RECORDING;
    if (!hm_report_flags_check(flags, path, error))
        return false;
    g_autoptr(HmReader) recording = hm_reader_open(path, error);
    return recording &&
           hm_report(flags, recording, &(HmAnalysisOptions){layout->line_size, layout->tables}, error);
}

int hm_command_report(char **arguments)
{
    g_auto(HmLayoutFlags) layout;
    g_auto(HmReportFlags) flags;
    hm_layout_flags_init(&layout);
    hm_report_flags_init(&flags);
    HmVerb verb = {"[FILE]",
                   "Says which fields fight over which cache lines in a recording (default: hitmap.data).",
                   {flags.entries, layout.entries},
                   false};

    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = hm_parse_flags(&verb, arguments, &error);
    if (!words || !hm_layout_flags_check(&layout, &error) || !report_file(words, &layout, &flags, &error))
        return hm_exit_with(HM_EXIT_BAD_INPUT, error);
    return HM_EXIT_OK;
}
