/* Puts the sampler on every thread of some running processes and of their descendants. */
#pragma once

#include "sources/perf/feed.h"

/* `pids` holds uint32_t. Fails if one of them cannot be followed; a descendant that is not this user's to
 * follow is only noted. */
bool hm_attach(HmFeed *feed, const GArray *pids, GError **error);

/* Any of them may be gone. Returns them with their descendants, parents first, for the caller to adopt. */
GArray *hm_attach_again(HmFeed *feed, const GArray *pids, GError **error);
