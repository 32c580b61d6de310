/* Reads a command line by a table of flags. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    FLAG_SWITCH,
    FLAG_CHOICE,
    FLAG_WHOLE,
    FLAG_NUMBER,   /* from 0 */
    FLAG_POSITIVE, /* above 0 */
} FlagKind;

typedef struct {
    const char *name;
    FlagKind kind;
    const char *values;   /* the choices, with | between them; else what the help calls the value */
    const char *fallback; /* the default, as it would be typed; may be NULL */
    const char *help;
    uint64_t least, most;
} Flag;

typedef struct {
    bool given;
    uint64_t whole; /* for a choice, its index */
    double number;
} FlagValue;

/* Fills one value for each flag. Prints one line on failure. */
bool flags_parse(const Flag *flags, FlagValue *values, size_t count, int argc, char **argv);

void flags_print_help(const Flag *flags, size_t count);
