/* `hitmap whatif`: a recording under another layout. */
#include "render/whatif.h"
#include "base/error.h"
#include "commands/commands.h"
#include "commands/input.h"
#include "commands/result.h"
#include "render/html/html.h"
#include "term/messages.h"

typedef struct {
    char **edits[HM_EDIT_KINDS];
    gboolean skips_silent_stores, sweeps, suggests, everything;
} Flags;

static void clear_flags(Flags *flags)
{
    for (size_t kind = 0; kind < HM_EDIT_KINDS; kind++)
        g_strfreev(flags->edits[kind]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, clear_flags)

static bool read_question(const Flags *flags, HmWhatIfOptions *options, GError **error)
{
    bool edits = false;
    for (HmEditKind kind = 0; kind < HM_EDIT_KINDS; kind++) {
        options->edits[kind] = flags->edits[kind];
        edits |= flags->edits[kind] && kind != HM_EDIT_ELEMENT;
    }
    options->skips_silent_stores = flags->skips_silent_stores;
    options->sweeps = flags->sweeps;
    options->suggests = flags->suggests;
    if (flags->suggests && (edits || flags->edits[HM_EDIT_ELEMENT] || flags->skips_silent_stores))
        return hm_fail(error, HM_ERROR_INVALID,
                       "--suggest looks for the changes itself: give it or them, not both");
    if (flags->sweeps && !edits && !flags->suggests)
        return hm_fail(error, HM_ERROR_INVALID,
                       "--sweep moves the objects that a change names: add one, or --offset NAME=0");
    return edits || flags->suggests || flags->skips_silent_stores || options->analysis.line_size ||
           hm_fail(error, HM_ERROR_INVALID,
                   "give a change to try, such as --stride TYPE=64, or --suggest; see hitmap whatif --help");
}

static bool answer(char **words, const Flags *flags, const HmInputFlags *input, HmResultFlags *result,
                   GError **error)
{
    const char *path = hm_recording_named("whatif", words, error);
    HmWhatIfOptions options = {.analysis = input->options};
    if (!path || !hm_refuse_overwriting(result->path, (char *[]){(char *)path, NULL}, error) ||
        !read_question(flags, &options, error) || !hm_result_flags_check(result, error))
        return false;
    g_autoptr(HmReader) recording = hm_recording_open(path, error);
    g_autoptr(HmWhatIf) whatif = recording ? hm_whatif(recording, &options, error) : NULL;
    if (!whatif)
        return false;
    if (!whatif->before->complete)
        hm_say("%s holds only the first part of the run, so this what-if is incomplete",
               hm_reader_name(recording));

    g_autoptr(GString) text = g_string_new(NULL);
    HmRenderOptions style = hm_result_render_options(result, flags->everything);
    if (result->wants_json)
        hm_json_print(hm_whatif_to_json(whatif), text);
    else
        hm_render_whatif_text(whatif, &style, text);
    if (result->wants_html)
        hm_html_wrap("whatif", hm_whatif_to_json(whatif), text);
    return hm_output_write(result->output, text, error);
}

int hm_command_whatif(char **arguments)
{
    g_auto(Flags) flags = {0};
    g_auto(HmInputFlags) input;
    g_auto(HmResultFlags) result;
    hm_input_flags_init(&input);
    hm_result_flags_init(&result);
    hm_result_flags_offer_html(&result);
#define EDIT(kind, help, operand)                                                                            \
    {                                                                                                        \
        hm_edit_flag(kind), 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.edits[kind], help, operand             \
    }
    const GOptionEntry own[] = {
        EDIT(HM_EDIT_STRIDE, "Give each element of a type or an array so many bytes", "NAME=BYTES"),
        EDIT(HM_EDIT_ORDER, "Put these fields first, in this order", "TYPE=FIELD,..."),
        EDIT(HM_EDIT_NEW_LINE, "Begin a line at this field", "TYPE.FIELD"),
        EDIT(HM_EDIT_SPLIT, "Move this field into an array of its own", "TYPE.FIELD"),
        EDIT(HM_EDIT_ISOLATE, "Give an object, or one element, lines of its own", "NAME[[INDEX]]"),
        EDIT(HM_EDIT_OFFSET, "Begin an object so far into a line", "NAME=BYTES"),
        EDIT(HM_EDIT_ELEMENT, "Say how large the elements of an array without a table are", "NAME=BYTES"),
        {"skip-silent-stores", 0, 0, G_OPTION_ARG_NONE, &flags.skips_silent_stores,
         "Make each store that changes nothing a load", NULL},
        {"sweep", 0, 0, G_OPTION_ARG_NONE, &flags.sweeps,
         "Try both layouts at each offset into a line, to expose lucky alignment", NULL},
        {"suggest", 0, 0, G_OPTION_ARG_NONE, &flags.suggests, "Search for the changes that help most", NULL},
        {"all", 0, 0, G_OPTION_ARG_NONE, &flags.everything, "Show every row in text", NULL},
        {0}};
    HmVerb verb = {"[FILE]",
                   "Replays a recording (default: hitmap.data) under another layout or --line-size.\n"
                   "The changes may be repeated and combined.",
                   {own, result.entries, HM_INPUT_GROUPS(input)},
                   false};

    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = hm_parse_flags(&verb, arguments, &error);
    if (!words || !hm_input_flags_check(&input, result.path, &error) ||
        !answer(words, &flags, &input, &result, &error))
        return hm_exit_with(HM_EXIT_BAD_INPUT, error);
    return HM_EXIT_OK;
}
