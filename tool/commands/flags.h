/* Reading a verb's arguments. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *usage, *summary;
    const GOptionEntry *groups[10]; /* ends with NULL */
    bool takes_command; /* the first word that is no flag begins a command, whose own flags follow */
} HmVerb;

/* Returns the words that are not flags, which the caller frees with g_strfreev; NULL on failure. */
char **hm_parse_flags(const HmVerb *verb, char **arguments, GError **error);

bool hm_parse_count(const char *flag, const char *text, uint64_t least, uint64_t most, uint32_t *count,
                    GError **error);

/* The number may be followed by its `unit`. */
bool hm_parse_amount(const char *flag, const char *text, const char *unit, double least, double most,
                     double *amount, GError **error);

/* Takes a number of seconds from 0 up. */
bool hm_parse_time(const char *flag, const char *text, uint64_t *nanoseconds, GError **error);

/* For a flag that means something a little different to one verb. */
void hm_describe_flag(GOptionEntry *entries, const char *name, const char *description);

/* Fails if `path` is one of `inputs`. Either may be NULL, and "-" is a standard stream. */
bool hm_refuse_overwriting(const char *path, char *const *inputs, GError **error);
