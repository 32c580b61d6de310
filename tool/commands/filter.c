#include "commands/filter.h"

#include <string.h>

#include "base/error.h"
#include "commands/flags.h"

void hm_filter_flags_init(HmFilterFlags *flags)
{
    *flags = (HmFilterFlags){
        .entries = {
            {"from", 0, 0, G_OPTION_ARG_FILENAME, &flags->from,
             "Leave out what came before this time, counted from the recording's start", "SECONDS"},
            {"to", 0, 0, G_OPTION_ARG_FILENAME, &flags->to, "Leave out what came after this time", "SECONDS"},
            {"thread", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->filter.threads,
             "Show only lines that this thread or process uses; may be repeated", "NAME|ID"},
            {"object", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->filter.objects,
             "Show only lines on which this object is used; may be repeated", "NAME"},
            {"type", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->filter.types,
             "Show only lines on which this type is used; may be repeated", "NAME"},
        }};
}

static bool check_names(const char *flag, char *const *names, GError **error)
{
    return !names || !g_strv_contains((const char *const *)names, "") ||
           hm_fail(error, HM_ERROR_INVALID, "%s was given an empty name", flag);
}

bool hm_filter_flags_check(HmFilterFlags *flags, GError **error)
{
    static const char keyword[] = "struct ";
    HmFilter *filter = &flags->filter;
    for (char **type = filter->types; type && *type; type++)
        if (g_str_has_prefix(*type, keyword))
            memmove(*type, *type + strlen(keyword), strlen(*type) - strlen(keyword) + 1);
    if ((flags->from && !hm_parse_time("--from", flags->from, &filter->from, error)) ||
        (flags->to && !hm_parse_time("--to", flags->to, &filter->to, error)))
        return false;
    if (flags->to && filter->to <= filter->from)
        return hm_fail(error, HM_ERROR_INVALID, "--to %s leaves no time: it must be later than %s", flags->to,
                       flags->from ?: "0");
    return check_names("--thread", filter->threads, error) &&
           check_names("--object", filter->objects, error) && check_names("--type", filter->types, error);
}

void hm_filter_flags_clear(HmFilterFlags *flags)
{
    g_free(flags->from);
    g_free(flags->to);
    hm_filter_clear(&flags->filter);
}
