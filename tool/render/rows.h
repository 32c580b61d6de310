/* A line's uses, folded into as few rows as a person needs. */
#pragma once

#include "contention/profile.h"

/* The uses of one span by one thread from one source line; where room is short, by all threads. */
typedef struct {
    const HmUse *use; /* the first of them */
    uint32_t threads;
    bool name_is_unique; /* no other thread on the line has this one's name */
    uint32_t flags;
    double share;
    uint64_t traps;
} HmRow;

/* The `most` dearest HmRows, by offset. */
GArray *hm_rows_of(const HmLine *line, size_t most, size_t *left_out);

/* The path, with the last field of a wide access, and a mark on a guess. The caller frees it. */
char *hm_row_field(const HmUse *use);

/* Where paths are long and all begin with the line's title, the length of that; else 0. */
size_t hm_redundant_prefix(const HmLine *line);

/* "read", "write", "update" or "atomic". */
const char *hm_access_name(uint32_t flags);
