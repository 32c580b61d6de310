/* A parameter that takes several values in turn. Commands get it as $NAME, and in place of {NAME}. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *name; /* NULL when there is no sweep */
    char **values;
} HmSweep;

/* Reads NAME=V,V... */
bool hm_sweep_parse(HmSweep *sweep, const char *text, GError **error);
void hm_sweep_clear(HmSweep *sweep);

/* Fails if the command has {NAME}, and the shell would not take one of the values as plain text there. */
bool hm_sweep_check(const HmSweep *sweep, const char *command, GError **error);

/* The caller frees it. */
char *hm_sweep_expand(const HmSweep *sweep, const char *command, const char *value);
