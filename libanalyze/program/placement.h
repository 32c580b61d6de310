/* A binding that the user gives, for memory that no table or marker names: a type at an offset in a mapping.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *text; /* as it was given */
    const char *name, *type;
    uint64_t count;
    const char *mapping; /* as a report names it, or its path; empty when `offset` is an address */
    uint64_t offset;
} HmPlacement;

/* Reads NAME=TYPE[COUNT]@MAPPING+OFFSET or NAME=TYPE[COUNT]@ADDRESS. The strings belong to `strings`. */
bool hm_placement_parse(const char *text, GStringChunk *strings, HmPlacement *placement, GError **error);
