/* Sorting and searching. Chain comparisons with ?: until the order is total, so that output is repeatable. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define HM_ASCENDING(a, b) (((a) > (b)) - ((a) < (b)))
#define HM_DESCENDING(a, b) HM_ASCENDING(b, a)

/* For elements that begin with a uint64_t and are sorted by it: the last one where it is at most `address`.
 */
static inline const void *hm_last_starting_by(GArray *array, uint64_t address)
{
    size_t stride = g_array_get_element_size(array), low = 0, high = array->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)(array->data + middle * stride) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? array->data + (low - 1) * stride : NULL;
}
