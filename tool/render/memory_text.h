/* What the hardware said of the sampled accesses, as text: perf c2c's columns. */
#pragma once

#include "render/row_text.h"
#include "term/page.h"

/* A table with a row for each of the line's groups, at most `most`, and then the line's levels and nodes. */
void hm_print_line_memory(HmPage *page, int indent, const HmLine *line, uint32_t grouping, size_t most);

/* A few sentences on all samples. */
void hm_print_memory_totals(HmPage *page, int indent, const HmMemory *memory);
