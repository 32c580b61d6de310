/* A thread that reads its way through slots that other threads write. Padding the slots makes that dearer. */
#pragma once

#include "profile/profile.h"

typedef struct {
    const HmUse *reader; /* one of its reads */
    bool
        whole_array; /* else the counts are for the slots on this line, since the array's extent is unknown */
    uint64_t slots;
    uint64_t lines_now, lines_padded;
} HmScan;

bool hm_find_scan(const HmLine *line, uint32_t line_size, HmScan *scan);
