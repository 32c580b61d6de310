/* A flat hash map from two words to a value of fixed size, for state that every sample touches. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t high, low;
} HmKey;

static inline bool hm_key_equal(HmKey a, HmKey b)
{
    return a.high == b.high && a.low == b.low;
}

typedef struct HmMap HmMap;

/* `clear`, if given, releases what a value owns. */
HmMap *hm_map_new(size_t value_size, GDestroyNotify clear);
void hm_map_free(HmMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmMap, hm_map_free)

/* Pointers to values last until the next insertion or removal. */
void *hm_map_find(const HmMap *map, HmKey key);

/* Finds the value, or adds one filled with zeros. */
void *hm_map_get(HmMap *map, HmKey key);

/* Entries are numbered in order of insertion, so walking them is repeatable. */
size_t hm_map_size(const HmMap *map);
HmKey hm_map_key(const HmMap *map, size_t index);
void *hm_map_value(const HmMap *map, size_t index);

typedef bool HmMapFilter(HmKey key, void *value, void *context);
void hm_map_keep(HmMap *map, HmMapFilter *keep, void *context);

/* Whether a collection has grown enough, since a sweep left `swept` entries, to pay for another. */
static inline bool hm_is_due_a_sweep(size_t size, size_t swept)
{
    return size >= 2 * swept + 2048;
}

/* hm_map_keep, when that is due. It is cheap enough to call at every insertion. */
void hm_map_sweep(HmMap *map, HmMapFilter *keep, void *context);
