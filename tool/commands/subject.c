#include "commands/subject.h"

#include "rules/check.h"
#include "term/messages.h"

void hm_subject_flags_init(HmSubjectFlags *flags)
{
    *flags = (HmSubjectFlags){.entries = {
                                  {"data", 0, 0, G_OPTION_ARG_FILENAME, &flags->recording,
                                   "Read this recording of the program too", "RECORDING"},
                              }};
    hm_result_flags_init(&flags->result);
    hm_input_flags_init(&flags->input);
    hm_describe_flag(flags->input.layout.entries, "line-size",
                     "Bytes in a cache line: 32, 64, 128 or 256 (default: 64)");
}

void hm_subject_flags_clear(HmSubjectFlags *flags)
{
    hm_input_flags_clear(&flags->input);
    g_free(flags->recording);
    hm_result_flags_clear(&flags->result);
}

HmSubject *hm_subject_flags_open(HmSubjectFlags *flags, char *const *files, GError **error)
{
    if (!hm_refuse_overwriting(flags->result.path, files, error) ||
        !hm_refuse_overwriting(flags->result.path, (char *[]){flags->recording, NULL}, error) ||
        !hm_input_flags_check(&flags->input, flags->result.path, error))
        return NULL;
    HmSubject *subject =
        hm_subject_open(&(HmSubjectOptions){files, flags->recording, flags->input.options}, error);
    if (subject && subject->wide_lines && !flags->input.layout.line_size)
        hm_say("%s is for a machine whose lines are longer than %d bytes; give --line-size",
               subject->wide_lines, HM_CHECK_LINE_SIZE);
    return subject;
}
