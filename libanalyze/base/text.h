/* Strings that live as long as a pool. Equal strings in one pool are the same pointer. */
#pragma once

#include <glib.h>

/* NULL stays NULL. */
const char *hm_keep(GStringChunk *pool, const char *text);
const char *hm_keep_printf(GStringChunk *pool, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For "%u line%s". */
static inline const char *hm_plural(guint64 count)
{
    return count == 1 ? "" : "s";
}
