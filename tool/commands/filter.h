/* The flags that narrow a report. */
#pragma once

#include "profile/filter.h"

typedef struct {
    char *from, *to;
    GOptionEntry entries[6];
    HmFilter filter; /* whole after hm_filter_flags_check */
} HmFilterFlags;

void hm_filter_flags_init(HmFilterFlags *flags);
bool hm_filter_flags_check(HmFilterFlags *flags, GError **error);
void hm_filter_flags_clear(HmFilterFlags *flags);
