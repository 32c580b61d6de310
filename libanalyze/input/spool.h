/* Input from a pipe, kept so that it can be read more than once. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Replaces `*fd` with a temporary file that has no name. What is no recording is copied only in part. */
bool hm_spool(int *fd, const char *name, GError **error);
