/* The public options, and what they ask of an analysis. */
#pragma once

#include <hitmap/analyze.h>

#include "profile/profile.h"

struct hitmap_options {
    uint32_t line_size; /* 0 for the usual one */
    char *symfs, *baseline;
    char **layouts, **rules; /* NULL for none */
};

/* Reads the layout files into `*tables`, which `analysis` borrows and the caller frees. */
bool hm_api_analysis_options(const hitmap_options *options, HmAnalysisOptions *analysis, HmLayout **tables,
                             GError **error);
