/* Which suspect most deserves the next window. */
#pragma once

#include "schedule/suspects.h"

/* How much a window on it is worth now; 0 for nothing. */
double hm_suspect_line_priority(const HmSuspects *suspects, size_t index, uint64_t now);
double hm_suspect_instruction_priority(const HmTuning *tuning, const HmSuspectInstruction *instruction,
                                       uint64_t now);

/*
 * The same for a contended line whose verdict is settled. Watching it now and then is what lets a report
 * judge a range of time, and notice a program that changes its ways.
 */
double hm_suspect_line_revisit_priority(const HmSuspects *suspects, size_t index, uint64_t now);

HmLineStatus hm_suspect_line_status(const HmSuspects *suspects, size_t index);

/* Both count a window against what it is for. */
void hm_suspect_line_give_attention(HmSuspects *suspects, size_t index, uint64_t now);
void hm_attention_give(const HmTuning *tuning, HmAttention *attention, uint64_t now);
