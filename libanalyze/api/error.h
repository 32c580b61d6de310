/* From the library's own errors to the public one. */
#pragma once

#include <glib.h>
#include <hitmap/analyze.h>

/* Returns NULL, so that a failure is one statement. `error` may be NULL. */
void *hm_api_fail(hitmap_error **error, const GError *cause);
