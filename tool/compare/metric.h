/* A number captured from a command's output. */
#pragma once

#include <glib.h>
#include <stdbool.h>

GRegex *hm_metric_compile(const char *pattern, GError **error);

/*
 * Reads the first group of the last match, or all of it if there is no group. On failure the message
 * continues a sentence about the command.
 */
bool hm_metric_read(const GRegex *metric, const GString *output, double *value, GError **error);
