/* Rules files and baselines, as editors save them. */
#pragma once

#include <glib.h>

/* The lines, as UTF-8, without their endings and outer white space. Every kind of space becomes a plain one.
 */
char **hm_text_file_lines(const char *path, GError **error);
