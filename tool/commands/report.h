/* The reporting half of `report` and `run`. */
#pragma once

#include "commands/filter.h"
#include "commands/input.h"
#include "commands/result.h"

typedef struct {
    char *sort_name, *grouping_names, *top;
    gboolean everything;
    GOptionEntry entries[5];
    HmResultFlags result;
    HmFilterFlags narrowing;
    /* Set by hm_report_flags_check. */
    HmSort sort;
    uint32_t grouping, most_lines;
} HmReportFlags;

void hm_report_flags_init(HmReportFlags *flags);

/* Opens the output, so that a bad path is known before any work. `recording` is the path not to overwrite. */
bool hm_report_flags_check(HmReportFlags *flags, const char *recording, GError **error);

void hm_report_flags_clear(HmReportFlags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HmReportFlags, hm_report_flags_clear)

bool hm_report(const HmReportFlags *flags, HmReader *recording, const HmAnalysisOptions *options,
               GError **error);
