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
    HM_AFFINITY_TOGETHER,   /* a true pair, or parts of one field */
} HmAffinity;

HmAffinity hm_affinity(const HmHotField *a, const HmHotField *b);

/* A field to be grouped. */
typedef struct {
    const HmHotField *field;
    uint64_t unit;  /* those with the same one can only move together */
    uint64_t scope; /* only those with the same one are compared, such as the fields of one element */
    uint32_t group; /* the result */
} HmGrouped;

/* Takes HmGrouped, and numbers their groups in order of appearance. Returns how many there are. */
uint32_t hm_group_fields(GArray *fields);
