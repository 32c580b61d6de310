/* Which bytes of a line to watch in one thread, so that its four watchpoints teach the most. */
#pragma once

#include "evidence/evidence.h"
#include "schedule/window_plan.h"

/* Where samples have put threads on the line: a bit for each word. */
typedef struct {
    uint32_t own_word; /* this thread's latest, or 0 */
    uint32_t used, written;
} HmWordHints;

/* Fills the watches of `aim`, for the line at `address`. `line` may be NULL. */
void hm_plan_watches(const HmLineEvidence *line, uint32_t thread, uint32_t line_size, HmWordHints hints,
                     uint64_t address, HmThreadPlan *aim);
