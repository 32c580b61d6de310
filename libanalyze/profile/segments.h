/* What lies on a line, from end to end: the fields that nobody touches as well as those in use. */
#pragma once

#include "evidence/evidence.h"
#include "names/names.h"

/* A field, an element or a symbol, as far as it is on the line. */
typedef struct {
    HmSpan span;
    HmNamedBy by;
    const char *object;
    const char *element; /* what it is a part of, such as "slots[1]"; NULL when it is a whole object */
    const char *type;
    const char *path; /* NULL for bytes of the element that no table lists */
} HmSegment;

/*
 * Makes `segments` (HmSegment, by offset) those of the line that holds `address`, unless they already name
 * that byte as well as `by` does. Bytes of which only the mapping or the block is known get no segment.
 */
void hm_segments_update(GArray *segments, const HmProgram *program, HmProcess *process, uint64_t address,
                        HmNamedBy by, uint32_t line_size, GStringChunk *strings);
