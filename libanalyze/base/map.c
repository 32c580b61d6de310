#include "base/map.h"

#include <string.h>

#include "base/hash.h"

enum {
    FIRST_CAPACITY = 8,
    SLOTS_PER_ENTRY = 4, /* so that a search seldom goes past its first */
};

struct HmMap {
    size_t value_size;
    GDestroyNotify clear;
    size_t size, capacity;
    size_t swept; /* the size after hm_map_keep */
    HmKey *keys;
    char *values;
    uint32_t *slots; /* an entry's index plus one, or 0 when free */
};

static inline uint32_t *slot_for(const HmMap *map, HmKey key)
{
    uint64_t hash = (key.high * 0xff51afd7ed558ccdULL) ^ key.low;
    size_t mask = SLOTS_PER_ENTRY * map->capacity - 1;
    size_t at = hm_hash_bits(hash ^ (hash >> 29), 32) & mask;
    while (map->slots[at] && !hm_key_equal(map->keys[map->slots[at] - 1], key))
        at = (at + 1) & mask;
    return &map->slots[at];
}

static void rebuild(HmMap *map, size_t capacity)
{
    map->capacity = capacity;
    map->keys = g_renew(HmKey, map->keys, capacity);
    map->values = g_realloc_n(map->values, capacity, map->value_size);
    g_free(map->slots);
    map->slots = g_new0(uint32_t, SLOTS_PER_ENTRY * capacity);
    for (size_t i = 0; i < map->size; i++)
        *slot_for(map, map->keys[i]) = i + 1;
}

HmMap *hm_map_new(size_t value_size, GDestroyNotify clear)
{
    HmMap *map = g_new0(HmMap, 1);
    map->value_size = value_size;
    map->clear = clear;
    rebuild(map, FIRST_CAPACITY);
    return map;
}

void hm_map_free(HmMap *map)
{
    if (!map)
        return;
    for (size_t i = 0; map->clear && i < map->size; i++)
        map->clear(hm_map_value(map, i));
    g_free(map->keys);
    g_free(map->values);
    g_free(map->slots);
    g_free(map);
}

void *hm_map_find(const HmMap *map, HmKey key)
{
    uint32_t slot = *slot_for(map, key);
    return slot ? hm_map_value(map, slot - 1) : NULL;
}

void *hm_map_get(HmMap *map, HmKey key)
{
    void *value = hm_map_find(map, key);
    if (value)
        return value;
    if (map->size == map->capacity)
        rebuild(map, 2 * map->capacity);
    size_t index = map->size++;
    *slot_for(map, key) = index + 1;
    map->keys[index] = key;
    return memset(hm_map_value(map, index), 0, map->value_size);
}

size_t hm_map_size(const HmMap *map)
{
    return map->size;
}

HmKey hm_map_key(const HmMap *map, size_t index)
{
    return map->keys[index];
}

void *hm_map_value(const HmMap *map, size_t index)
{
    return map->values + index * map->value_size;
}

void hm_map_keep(HmMap *map, HmMapFilter *keep, void *context)
{
    size_t kept = 0;
    for (size_t i = 0; i < map->size; i++) {
        void *value = hm_map_value(map, i);
        if (keep(map->keys[i], value, context)) {
            map->keys[kept] = map->keys[i];
            memmove(hm_map_value(map, kept++), value, map->value_size);
        } else if (map->clear) {
            map->clear(value);
        }
    }
    map->size = map->swept = kept;
    rebuild(map, map->capacity);
}

void hm_map_sweep(HmMap *map, HmMapFilter *keep, void *context)
{
    if (hm_is_due_a_sweep(map->size, map->swept))
        hm_map_keep(map, keep, context);
}
