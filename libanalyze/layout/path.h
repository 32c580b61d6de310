/* A path such as Table->slots[2].next, worked out against the tables into offsets and loads. */
#pragma once

#include "layout/layout.h"

enum {
    HM_MAX_PATH_LOADS = 16
};

/* Start at the root's address. For each load, add its offset and read a pointer. Then add `offset`. */
typedef struct {
    const HmBinding *root;
    uint64_t load_offsets[HM_MAX_PATH_LOADS];
    size_t load_count;
    uint64_t offset;
    uint64_t size;                 /* of the value at the end */
    uint64_t bit_shift, bit_width; /* a width of 0 unless that is a bit-field */
} HmRoute;

/* The way to a pointer binding's pointer, or to its inline array. */
bool hm_route_to_pointer(const HmLayout *layout, const HmBinding *binding, HmRoute *route, GError **error);

/* The way to the count of a binding that has a count_path. */
bool hm_route_to_count(const HmLayout *layout, const HmBinding *binding, HmRoute *route, GError **error);
