#include "options.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_CLIENTS = 1024,
    DEFAULT_SECONDS = 2,
    MAX_SECONDS = 1000000000,
};

const char options_help[] =
    "Usage: snapshot-engine [OPTION]...\n"
    "Runs transactions against a small MVCC store and prints their rate.\n"
    "\n"
    "  --layout packed|line64    proc array slots of 12 bytes, or a line each (default packed)\n"
    "  --counters packed|padded  backends' statistics side by side, or apart (default packed)\n"
    "  --workload ro|rw|mixed    lookups, transfers, or one transfer in ten (default ro)\n"
    "  --clients N               number of backends, 1 to 1024 (default 2)\n"
    "  --processes               run backends as processes, not threads\n"
    "  --seconds S               stop after this long (default 2)\n"
    "  --transactions N          stop after N commits in all\n"
    "  --seed N                  seed for the choice of transactions and rows (default 1)\n"
    "  --help                    print this text\n";

static const Options defaults = {
    .engine.backend_count = 2,
    .engine.row_count = 4096,
    .engine.initial_value = 1000,
    .engine.commit_log_size = 1 << 20,
    .engine.latest_completed = XID_INITIAL_LOAD,
    .workload.seed = 1,
};

/* Above any character, so that getopt's `optopt` tells a long option from a short one. */
enum {
    OPTION_LAYOUT = 256,
    OPTION_COUNTERS,
    OPTION_WORKLOAD,
    OPTION_CLIENTS,
    OPTION_PROCESSES,
    OPTION_SECONDS,
    OPTION_TRANSACTIONS,
    OPTION_SEED,
    OPTION_HELP,
};

static const struct option long_options[] = {
    {"layout", required_argument, NULL, OPTION_LAYOUT},
    {"counters", required_argument, NULL, OPTION_COUNTERS},
    {"workload", required_argument, NULL, OPTION_WORKLOAD},
    {"clients", required_argument, NULL, OPTION_CLIENTS},
    {"processes", no_argument, NULL, OPTION_PROCESSES},
    {"seconds", required_argument, NULL, OPTION_SECONDS},
    {"transactions", required_argument, NULL, OPTION_TRANSACTIONS},
    {"seed", required_argument, NULL, OPTION_SEED},
    {"help", no_argument, NULL, OPTION_HELP},
    {0},
};

enum {
    NOT_BUILT = -1
};

typedef struct {
    const char *flag;
    const char *expected;
    struct {
        const char *name;
        int value;
    } choices[8];
} Menu;

static const Menu layouts = {
    "--layout",
    "packed or line64",
    {{"packed", SLOTS_PACKED},
     {"line64", SLOTS_LINE64},
     {"align16", NOT_BUILT},
     {"line128", NOT_BUILT},
     {"merged", NOT_BUILT},
     {"dense", NOT_BUILT}},
};

static const Menu counter_layouts = {
    "--counters",
    "packed or padded",
    {{"packed", COUNTERS_PACKED}, {"padded", COUNTERS_PADDED}},
};

static const Menu write_percents = {
    "--workload",
    "ro, rw or mixed",
    {{"ro", 0}, {"rw", 100}, {"mixed", 10}},
};

static bool parse_choice(const Menu *menu, const char *text, int *value)
{
    for (unsigned i = 0; menu->choices[i].name; i++) {
        if (strcmp(text, menu->choices[i].name) != 0)
            continue;
        *value = menu->choices[i].value;
        if (*value == NOT_BUILT)
            warnx("%s %s is not built yet; use %s", menu->flag, text, menu->expected);
        return *value != NOT_BUILT;
    }
    warnx("%s takes %s, not '%s'", menu->flag, menu->expected, text);
    return false;
}

static bool parse_integer(const char *flag, const char *text, uint64_t least, uint64_t most, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    if (isdigit((unsigned char)*text) && !*end && !errno && *value >= least && *value <= most)
        return true;
    warnx("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", flag, least, most, text);
    return false;
}

static bool parse_seconds(const char *text, double *seconds)
{
    char *end;
    *seconds = strtod(text, &end);
    if (!*end && *seconds > 0 && *seconds <= MAX_SECONDS)
        return true;
    warnx("--seconds takes a number above 0 and up to %d, not '%s'", MAX_SECONDS, text);
    return false;
}

static bool apply_option(Options *options, int option, const char *text)
{
    int choice = 0;
    uint64_t number = 0;
    bool valid = true;

    switch (option) {
    case OPTION_LAYOUT:
        valid = parse_choice(&layouts, text, &choice);
        options->engine.slot_layout = choice;
        break;
    case OPTION_COUNTERS:
        valid = parse_choice(&counter_layouts, text, &choice);
        options->engine.counter_layout = choice;
        break;
    case OPTION_WORKLOAD:
        valid = parse_choice(&write_percents, text, &choice);
        options->workload.write_percent = choice;
        break;
    case OPTION_CLIENTS:
        valid = parse_integer("--clients", text, 1, MAX_CLIENTS, &number);
        options->engine.backend_count = number;
        break;
    case OPTION_PROCESSES:
        options->engine.processes = true;
        break;
    case OPTION_SECONDS:
        return parse_seconds(text, &options->seconds);
    case OPTION_TRANSACTIONS:
        return parse_integer("--transactions", text, 1, UINT64_MAX, &options->workload.transactions);
    case OPTION_SEED:
        return parse_integer("--seed", text, 0, UINT64_MAX, &options->workload.seed);
    case OPTION_HELP:
        options->wants_help = true;
        break;
    }
    return valid;
}

static void explain_bad_option(int getopt_result, const char *argument)
{
    if (getopt_result == ':')
        warnx("%s needs a value", argument);
    else if (optopt >= OPTION_LAYOUT)
        warnx("%.*s takes no value", (int)strcspn(argument, "="), argument);
    else if (optopt)
        warnx("unknown option '-%c'; try --help", optopt);
    else
        warnx("unknown option '%s'; try --help", argument);
}

bool options_parse(Options *options, int argc, char **argv)
{
    *options = defaults;

    for (int option; (option = getopt_long(argc, argv, ":", long_options, NULL)) != -1;) {
        if (option == ':' || option == '?') {
            explain_bad_option(option, argv[optind - 1]);
            return false;
        }
        if (!apply_option(options, option, optarg))
            return false;
    }
    if (optind < argc) {
        warnx("unexpected argument '%s'; try --help", argv[optind]);
        return false;
    }
    if (options->seconds > 0 && options->workload.transactions > 0) {
        warnx("give --seconds or --transactions, not both");
        return false;
    }
    if (options->seconds == 0 && options->workload.transactions == 0)
        options->seconds = DEFAULT_SECONDS;
    return true;
}
