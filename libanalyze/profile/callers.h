/* Who called the code that spends its time on a line. */
#pragma once

#include "profile/profile.h"

/* The callers seen on one line. */
typedef struct HmCallerTally HmCallerTally;

/* `*tally` starts as NULL. `code` is the instruction that the sample is charged to. */
void hm_caller_tally_add(HmCallerTally **tally, const HmCatalog *catalog, uint32_t code, HmStack stack,
                         double share);
void hm_caller_tally_free(HmCallerTally *tally);

/* `tally` may be NULL. */
void hm_line_list_callers(HmLine *line, const HmCallerTally *tally, const HmCatalog *catalog,
                          GStringChunk *strings);
