/* Whether the watch source works on this machine, and how well. */
#pragma once

#include "record/source.h"

/* As in HmCaptureSource. Without watchpoints it still records, so those are only a limit. */
bool hm_watch_try_out(const HmRecordOptions *options, HmTrial *trial);
void hm_watch_find_limits(GPtrArray *sentences);

/* For the errno of a watchpoint that could not be opened. The caller frees the sentences. */
char *hm_watch_explain_no_watchpoint(int cause);
