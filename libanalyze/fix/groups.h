/*
 * Which fields may share a line. False pairs part them and true pairs join them. Where no pair speaks, fields
 * go together if their users cannot take the line from each other, or already do so for both.
 */
#pragma once

#include "fix/hot.h"

typedef enum {
    HM_AFFINITY_CONFLICT,   /* a notable false pair */
    HM_AFFINITY_STRANGERS,  /* one is written and their users differ, so sharing a line could only cost */
    HM_AFFINITY_COMPATIBLE, /* they lose nothing by sharing one */
    HM_AFFINITY_TOGETHER,   /* a true pair, parts of one field, or fields that a line boundary has split */
} HmAffinity;

HmAffinity hm_affinity(const HmHotField *a, const HmHotField *b);

/*
 * Whether they are neighbours that the same threads keep writing, and only a line boundary comes between.
 * Each turn then moves two lines where one would do.
 */
bool hm_are_split_by_chance(const HmHotField *a, const HmHotField *b);

/* A field to be grouped. */
typedef struct {
    const HmHotField *field;
    uint64_t unit;  /* those with the same one can only move together */
    uint64_t scope; /* only those with the same one are compared, such as the fields of one element */
    uint32_t group; /* the result */
} HmGrouped;

/* Takes HmGrouped, and numbers their groups in order of appearance. Returns how many there are. */
uint32_t hm_group_fields(GArray *fields);

static inline const HmGrouped *hm_grouped_at(const GArray *fields, size_t index)
{
    return &g_array_index(fields, HmGrouped, index);
}

/* NULL if the field is not among them. */
const HmGrouped *hm_find_grouped(const GArray *fields, const HmHotField *field);
