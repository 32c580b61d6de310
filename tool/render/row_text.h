/* The words in a row of a line's table. */
#pragma once

#include "profile/rows.h"

/* The path, with the last field of a wide access, and a mark on a guess. The caller frees it. */
char *hm_row_field(const HmUse *use);

/* The function and its source line, or as much as the grouping tells apart. The caller frees it. */
char *hm_row_code(const HmRow *row, uint32_t grouping);

/* Where paths are long and all begin with the line's title, the length of that; else 0. */
size_t hm_redundant_prefix(const HmLine *line);

/* "read", "write", "update" or "atomic". */
const char *hm_access_name(uint32_t flags);
