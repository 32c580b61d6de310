/* Finding the libraries that hitmap loads into a program. */
#pragma once

#include <glib.h>

/* The absolute path, which the caller frees. `build_folder` is where it lies in a build tree, below tool/. */
char *hm_library_path(const char *build_folder, const char *name, GError **error);
