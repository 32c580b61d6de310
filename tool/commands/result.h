/* Where a verb's result goes, and whether as text or as JSON. */
#pragma once

#include "render/output.h"

typedef struct {
    char *format, *path;
    GOptionEntry entries[3];
    /* Set by hm_result_flags_check. */
    bool wants_json;
    HmOutput *output;
} HmResultFlags;

void hm_result_flags_init(HmResultFlags *flags);

/* Opens the output, so that a bad path is known before any work. */
bool hm_result_flags_check(HmResultFlags *flags, GError **error);

void hm_result_flags_clear(HmResultFlags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HmResultFlags, hm_result_flags_clear)
