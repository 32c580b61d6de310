#include "compare/sweep.h"

#include <string.h>

#include "base/error.h"

enum {
    MOST_VALUES = 1000
};

bool hm_sweep_parse(HmSweep *sweep, const char *text, GError **error)
{
    const char *equals = strchr(text, '=');
    if (equals) {
        sweep->name = g_strstrip(g_strndup(text, equals - text));
        sweep->values = g_strsplit(equals + 1, ",", -1);
    }
    bool valid = equals && *sweep->values &&
                 g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]*$", sweep->name, G_REGEX_RAW, 0);
    for (char **value = sweep->values; valid && *value; value++)
        valid = *g_strstrip(*value);
    if (!valid)
        return hm_fail(error, HM_ERROR_INVALID,
                       "--sweep takes NAME=VALUE,VALUE... with a shell variable's name, not '%s'", text);
    if (g_strv_length(sweep->values) > MOST_VALUES)
        return hm_fail(error, HM_ERROR_INVALID, "--sweep takes at most %d values", MOST_VALUES);
    return true;
}

void hm_sweep_clear(HmSweep *sweep)
{
    g_free(sweep->name);
    g_strfreev(sweep->values);
}

/* ${NAME} is left for the shell. */
char *hm_sweep_expand(const HmSweep *sweep, const char *command, const char *value)
{
    if (!sweep->name)
        return g_strdup(command);
    g_autofree char *placeholder = g_strdup_printf("{%s}", sweep->name);
    GString *expanded = g_string_new(NULL);
    for (const char *at = command; *at;) {
        if (g_str_has_prefix(at, placeholder) && (at == command || at[-1] != '$')) {
            g_string_append(expanded, value);
            at += strlen(placeholder);
        } else {
            g_string_append_c(expanded, *at++);
        }
    }
    return g_string_free(expanded, FALSE);
}

static bool is_plain(const char *value)
{
    for (; *value; value++)
        if ((unsigned char)*value < 0x80 && !g_ascii_isalnum(*value) && !strchr("%+-./:=@_", *value))
            return false;
    return true;
}

bool hm_sweep_check(const HmSweep *sweep, const char *command, GError **error)
{
    g_autofree char *without = hm_sweep_expand(sweep, command, "");
    if (g_str_equal(without, command))
        return true;
    for (char **value = sweep->values; *value; value++)
        if (!is_plain(*value))
            return hm_fail(error, HM_ERROR_INVALID,
                           "the shell would interpret the --sweep value '%s'; write \"$%s\" in place of {%s}",
                           *value, sweep->name, sweep->name);
    return true;
}
