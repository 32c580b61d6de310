#include "commands/subject.h"

#include "base/error.h"
#include "render/messages.h"
#include "rules/check.h"

void hm_describe_flag(GOptionEntry *entries, const char *name, const char *description)
{
    for (GOptionEntry *entry = entries; entry->long_name; entry++)
        if (g_str_equal(entry->long_name, name))
            entry->description = description;
}

void hm_subject_flags_init(HmSubjectFlags *flags)
{
    *flags = (HmSubjectFlags){.entries = {
                                  {"data", 0, 0, G_OPTION_ARG_FILENAME, &flags->recording,
                                   "Read this recording of the program too", "RECORDING"},
                              }};
    hm_result_flags_init(&flags->result);
    hm_input_flags_init(&flags->input);
    hm_layout_flags_init(&flags->layout);
    hm_describe_flag(flags->layout.entries, "line-size",
                     "Bytes in a cache line: 32, 64, 128 or 256 (default: 64)");
}

void hm_subject_flags_clear(HmSubjectFlags *flags)
{
    hm_layout_flags_clear(&flags->layout);
    hm_input_flags_clear(&flags->input);
    g_free(flags->recording);
    hm_result_flags_clear(&flags->result);
}

bool hm_refuse_overwriting(const char *path, char *const *inputs, GError **error)
{
    for (; path && inputs && *inputs; inputs++)
        if (hm_same_file(path, *inputs))
            return hm_fail(error, HM_ERROR_INVALID, "the output would overwrite the input %s", *inputs);
    return true;
}

HmSubject *hm_subject_flags_open(HmSubjectFlags *flags, char *const *files, GError **error)
{
    HmLayoutFlags *layout = &flags->layout;
    if (!hm_refuse_overwriting(flags->result.path, files, error) ||
        !hm_refuse_overwriting(flags->result.path, layout->layout_files, error) ||
        !hm_refuse_overwriting(flags->result.path, (char *[]){flags->recording, NULL}, error) ||
        !hm_layout_flags_check(layout, error) || !hm_input_flags_check(&flags->input, layout, error))
        return NULL;
    HmSubject *subject =
        hm_subject_open(&(HmSubjectOptions){files, flags->recording, flags->input.options}, error);
    if (subject && subject->wide_lines && !layout->line_size)
        hm_say("%s is for a machine whose lines are longer than %d bytes; give --line-size",
               subject->wide_lines, HM_CHECK_LINE_SIZE);
    return subject;
}
