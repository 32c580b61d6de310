/* A line's uses, folded into as few rows as a person needs. */
#pragma once

#include "profile/profile.h"

/* Uses that are shown as one. */
typedef struct {
    const HmUse *use; /* the first of them */
    uint32_t threads;
    bool several_functions;
    bool name_is_unique; /* no other thread on the line has this one's name */
    uint32_t flags;
    double share;
    uint64_t traps; /* or whatever the source counts reads and writes in */
    uint64_t hitm;
    HmMemory memory;
} HmRow;

/*
 * The `most` dearest HmRows, by offset. `grouping` is HM_BY_OFFSET and so on. With 0 a row is for one span,
 * source line and thread; where room is short, all threads.
 */
GArray *hm_rows_of(const HmLine *line, uint32_t grouping, size_t most, size_t *left_out);

/* The path, with the last field of a wide access, and a mark on a guess. The caller frees it. */
char *hm_row_field(const HmUse *use);

/* The function and its source line, or as much as the grouping tells apart. The caller frees it. */
char *hm_row_code(const HmRow *row, uint32_t grouping);

/* Where paths are long and all begin with the line's title, the length of that; else 0. */
size_t hm_redundant_prefix(const HmLine *line);

/* "read", "write", "update" or "atomic". */
const char *hm_access_name(uint32_t flags);
