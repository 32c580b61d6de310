/* Turns a compiler's command line into one that builds for the model source. */
#pragma once

#include <glib.h>

/* `command` is the compiler, perhaps after a launcher such as ccache, and its arguments. Free with
 * g_strfreev. */
char **hm_compiler_command(char *const *command, GError **error);

/* The folder of the runtime that belongs to this hitmap. The caller frees it. */
char *hm_runtime_folder(GError **error);
