/* The usual cure for data that threads really share, chosen by the shape of their accesses. */
#pragma once

#include "fix/hot.h"

/* A fix that moves nothing, whose members are the shared fields. NULL if the line has no true pair. */
HmFix *hm_cure_true_sharing(const HmHotLine *line, uint32_t line_size);
