/* Puts the sampler on every thread of some running processes and of their descendants. */
#pragma once

#include "capture/sampler.h"
#include "capture/tracker.h"

/* `pids` holds uint32_t. Fails if one of them cannot be followed; a descendant that cannot is only noted. */
bool hm_attach(HmSampler *sampler, HmTracker *tracker, HmJournal *journal, const GArray *pids,
               GError **error);
