/*
 * Arrays whose elements conflict. A table shows them where there is one. Elsewhere an instruction that is
 * seen at several offsets of an object is taken to index an array, and the spacing of those offsets is its
 * stride.
 */
#pragma once

#include "fix/hot.h"

typedef struct {
    const char *name;
    const char *type; /* of an element; NULL without a table */
    const HmHotField *example;
    int64_t start;          /* in the object. It is negative if the first element was seen only in part. */
    uint64_t stride, count; /* the count is 0 when unknown */
    bool is_inferred;
    bool has_own_type; /* the elements are structs that the program declares */
    HmExtent hot;      /* the bytes of an element that are used in any of them */
    bool is_divided;   /* each thread writes a share of it, and not a slot that is its own */
} HmHotArray;

/* The array of which the two are different elements, or NULL. It belongs to their object. */
const HmHotArray *hm_array_between(const HmHotField *a, const HmHotField *b);

/* The innermost array that a table shows around the field, or NULL. */
const HmHotArray *hm_array_around(const HmHotField *field);

/*
 * For when a symbol or a bare field is to be treated as an array whatever the instructions show: the size of
 * its elements, from the spacing of its writers or else of its accesses. It divides the whole, and is 0 for
 * memory of unknown extent.
 */
uint64_t hm_guess_stride(const HmHotField *field);

/* The array with that stride, or NULL if it would have one element. */
const HmHotArray *hm_guess_array(const HmHotField *field);

bool hm_array_holds(const HmHotArray *array, const HmHotField *field);

static inline uint64_t hm_array_index(const HmHotArray *array, const HmHotField *field)
{
    return (field->offset - array->start) / array->stride;
}

static inline uint64_t hm_offset_in_element(const HmHotArray *array, const HmHotField *field)
{
    return (field->offset - array->start) % array->stride;
}
