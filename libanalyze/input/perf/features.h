/* The optional sections of a perf.data. They only add names, so one that is malformed is read as far as it
 * goes. */
#pragma once

#include "input/perf/header.h"

enum {
    HM_PERF_FEATURE_BUILD_IDS = 2
};

bool hm_perf_feature_is_used(uint64_t feature);
void hm_perf_feature_read(HmPerfHeader *header, uint64_t feature, HmCursor section);
