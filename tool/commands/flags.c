#include "commands/flags.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "term/output.h"

#define LONGEST_SECONDS 1e9

char **hm_parse_flags(const HmVerb *verb, char **arguments, GError **error)
{
    g_autofree char *name = g_strconcat("hitmap ", arguments[0], NULL);
    g_set_prgname(name);
    g_autoptr(GOptionContext) context = g_option_context_new(verb->usage);
    g_option_context_set_summary(context, verb->summary);
    g_option_context_set_strict_posix(context, verb->takes_command);
    for (const GOptionEntry *const *group = verb->groups; *group; group++)
        g_option_context_add_main_entries(context, *group, NULL);

    g_auto(GStrv) words = g_strdupv(arguments);
    g_autoptr(GError) refusal = NULL;
    if (!g_option_context_parse_strv(context, &words, &refusal)) {
        hm_fail(error, HM_ERROR_INVALID, "%s; see %s --help", refusal->message, name);
        return NULL;
    }
    /* GLib leaves the first "--" in if a word with a dash follows. One inside a command is the command's. */
    GPtrArray *rest = g_ptr_array_new();
    bool may_separate = true;
    for (char **word = words + 1; *word; word++) {
        bool separates = may_separate && g_str_equal(*word, "--");
        may_separate = may_separate && !separates && !verb->takes_command;
        if (!separates)
            g_ptr_array_add(rest, g_strdup(*word));
    }
    g_ptr_array_add(rest, NULL);
    return (char **)g_ptr_array_free(rest, FALSE);
}

bool hm_parse_count(const char *flag, const char *text, uint64_t least, uint64_t most, uint32_t *count,
                    GError **error)
{
    guint64 value;
    if (!g_ascii_string_to_unsigned(text, 10, least, most, &value, NULL))
        return hm_fail(error, HM_ERROR_INVALID,
                       "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", flag, least, most,
                       text);
    *count = value;
    return true;
}

bool hm_parse_amount(const char *flag, const char *text, const char *unit, double least, double most,
                     double *amount, GError **error)
{
    char *end;
    *amount = g_ascii_strtod(text, &end);
    if (end != text && (!*end || g_str_equal(end, unit)) && *amount >= least && *amount <= most)
        return true;
    return hm_fail(error, HM_ERROR_INVALID, "%s takes a number from %g to %.0f, not '%s'", flag, least, most,
                   text);
}

bool hm_parse_time(const char *flag, const char *text, uint64_t *nanoseconds, GError **error)
{
    char *end;
    double seconds = g_ascii_strtod(text, &end);
    if (end == text || (*end && !g_str_equal(end, "s")) || !(seconds >= 0 && seconds <= LONGEST_SECONDS))
        return hm_fail(error, HM_ERROR_INVALID, "%s takes a number of seconds from 0 up, not '%s'", flag,
                       text);
    *nanoseconds = llround(seconds * 1e9);
    return true;
}

void hm_describe_flag(GOptionEntry *entries, const char *name, const char *description)
{
    for (GOptionEntry *entry = entries; entry->long_name; entry++)
        if (g_str_equal(entry->long_name, name))
            entry->description = description;
}

bool hm_refuse_overwriting(const char *path, char *const *inputs, GError **error)
{
    for (; path && !g_str_equal(path, "-") && inputs && *inputs; inputs++)
        if (hm_same_file(path, g_str_equal(*inputs, "-") ? "/dev/stdin" : *inputs))
            return hm_fail(error, HM_ERROR_INVALID, "the output would overwrite the input %s", *inputs);
    return true;
}
