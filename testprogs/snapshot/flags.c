#include "flags.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Above any character, so that getopt's `optopt` tells a long option from a short one. */
    FIRST_OPTION = 256,
    HELP_COLUMN = 36,
};

static bool parse_choice(const Flag *flag, const char *text, uint64_t *index)
{
    char listing[128] = "";
    const char *choice = flag->values;
    for (*index = 0; *choice; ++*index) {
        int length = (int)strcspn(choice, "|");
        if (strncmp(text, choice, length) == 0 && !text[length])
            return true;
        bool is_last = !choice[length];
        const char *joint = is_last ? " or " : ", ";
        size_t used = strlen(listing);
        snprintf(listing + used, sizeof(listing) - used, "%s%.*s", used ? joint : "", length, choice);
        choice += length + !is_last;
    }
    warnx("--%s takes %s, not '%s'", flag->name, listing, text);
    return false;
}

static bool parse_whole(const Flag *flag, const char *text, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    if (isdigit((unsigned char)*text) && !*end && !errno && *value >= flag->least && *value <= flag->most)
        return true;
    warnx("--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", flag->name, flag->least,
          flag->most, text);
    return false;
}

static bool parse_number(const Flag *flag, const char *text, double *value)
{
    char *end;
    bool takes_zero = flag->kind == FLAG_NUMBER;
    *value = strtod(text, &end);
    if (end != text && !*end && (*value > 0 || (takes_zero && *value == 0)) && *value <= (double)flag->most)
        return true;
    warnx("--%s takes a number %s to %" PRIu64 ", not '%s'", flag->name,
          takes_zero ? "from 0" : "above 0 and up", flag->most, text);
    return false;
}

static bool parse_value(const Flag *flag, const char *text, FlagValue *value)
{
    switch (flag->kind) {
    case FLAG_CHOICE:
        return parse_choice(flag, text, &value->whole);
    case FLAG_WHOLE:
        return parse_whole(flag, text, &value->whole);
    case FLAG_NUMBER:
    case FLAG_POSITIVE:
        return parse_number(flag, text, &value->number);
    case FLAG_SWITCH:
        break;
    }
    return true;
}

static void explain_bad_option(int getopt_result, const char *argument)
{
    if (getopt_result == ':')
        warnx("%s needs a value", argument);
    else if (optopt >= FIRST_OPTION)
        warnx("%.*s takes no value", (int)strcspn(argument, "="), argument);
    else if (optopt)
        warnx("unknown option '-%c'; try --help", optopt);
    else
        warnx("unknown option '%s'; try --help", argument);
}

static bool read_arguments(const Flag *flags, FlagValue *values, const struct option *options, int argc,
                           char **argv)
{
    for (int option; (option = getopt_long(argc, argv, ":", options, NULL)) != -1;) {
        if (option < FIRST_OPTION) {
            explain_bad_option(option, argv[optind - 1]);
            return false;
        }
        values[option - FIRST_OPTION].given = true;
        if (!parse_value(&flags[option - FIRST_OPTION], optarg, &values[option - FIRST_OPTION]))
            return false;
    }
    if (optind < argc)
        warnx("unexpected argument '%s'; try --help", argv[optind]);
    return optind >= argc;
}

bool flags_parse(const Flag *flags, FlagValue *values, size_t count, int argc, char **argv)
{
    struct option *options = calloc(count + 1, sizeof(*options));
    if (!options) {
        warn("cannot read the options");
        return false;
    }
    bool valid = true;
    for (size_t i = 0; i < count; i++) {
        int argument = flags[i].kind == FLAG_SWITCH ? no_argument : required_argument;
        options[i] = (struct option){flags[i].name, argument, NULL, FIRST_OPTION + (int)i};
        values[i] = (FlagValue){0};
        valid = valid && (!flags[i].fallback || parse_value(&flags[i], flags[i].fallback, &values[i]));
    }
    valid = valid && read_arguments(flags, values, options, argc, argv);
    free(options);
    return valid;
}

void flags_print_help(const Flag *flags, size_t count)
{
    for (const Flag *flag = flags; flag < flags + count; flag++) {
        int width = printf("  --%s %s", flag->name, flag->values);
        if (width >= HELP_COLUMN) {
            putchar('\n');
            width = 0;
        }
        printf("%*s%s", HELP_COLUMN - width, "", flag->help);
        if (flag->fallback)
            printf(" (default %s)", flag->fallback);
        putchar('\n');
    }
}
