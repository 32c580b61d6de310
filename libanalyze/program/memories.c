#include "program/memories.h"

#include "base/map.h"
#include "program/regions.h"

struct HmMemories {
    uint32_t count;
    HmMap *shared;       /* device and inode to a pointer to HmSharedMemory */
    GHashTable *regions; /* memory to HmIntervals */
    GHashTable *shared_with_regions;
};

static void clear_shared(void *shared)
{
    g_free(*(HmSharedMemory **)shared);
}

HmMemories *hm_memories_new(void)
{
    HmMemories *memories = g_new(HmMemories, 1);
    *memories = (HmMemories){
        .shared = hm_map_new(sizeof(HmSharedMemory *), clear_shared),
        .regions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)hm_intervals_free),
        .shared_with_regions = g_hash_table_new(NULL, NULL),
    };
    return memories;
}

void hm_memories_free(HmMemories *memories)
{
    hm_map_free(memories->shared);
    g_hash_table_unref(memories->regions);
    g_hash_table_unref(memories->shared_with_regions);
    g_free(memories);
}

uint32_t hm_memories_add_private(HmMemories *memories, uint32_t parent)
{
    const HmIntervals *regions = hm_memories_regions(memories, parent);
    uint32_t memory = ++memories->count;
    if (regions)
        g_hash_table_insert(memories->regions, GUINT_TO_POINTER(memory), hm_intervals_copy(regions));
    return memory;
}

void hm_memories_end_private(HmMemories *memories, uint32_t memory)
{
    g_hash_table_remove(memories->regions, GUINT_TO_POINTER(memory));
}

HmSharedMemory *hm_memories_shared(HmMemories *memories, const HmMappingEvent *mapping)
{
    if (!(mapping->flags & HM_MAPPING_SHARED))
        return NULL;
    /* A System V segment's inode is its id, which another object on the same device may have as its inode. */
    uint64_t system_v = g_str_has_prefix(mapping->path, "/SYSV") ? 1ULL << 63 : 0;
    HmSharedMemory **shared =
        hm_map_get(memories->shared, (HmKey){mapping->device ^ system_v, mapping->inode});
    if (!*shared) {
        *shared = g_new0(HmSharedMemory, 1);
        (*shared)->number = ++memories->count;
    }
    return *shared;
}

static bool keep_if_mapped(G_GNUC_UNUSED HmKey key, void *value, void *context)
{
    HmMemories *memories = context;
    const HmSharedMemory *shared = *(HmSharedMemory **)value;
    if (shared->mappings)
        return true;
    g_hash_table_remove(memories->regions, GUINT_TO_POINTER(shared->number));
    g_hash_table_remove(memories->shared_with_regions, GUINT_TO_POINTER(shared->number));
    return false;
}

void hm_memories_forget_unmapped(HmMemories *memories)
{
    hm_map_sweep(memories->shared, keep_if_mapped, memories);
}

HmIntervals *hm_memories_regions(const HmMemories *memories, uint32_t memory)
{
    return g_hash_table_lookup(memories->regions, GUINT_TO_POINTER(memory));
}

HmIntervals *hm_memories_add_regions(HmMemories *memories, uint32_t memory, bool is_shared)
{
    HmIntervals *regions = hm_memories_regions(memories, memory);
    if (!regions) {
        regions = hm_regions_new();
        g_hash_table_insert(memories->regions, GUINT_TO_POINTER(memory), regions);
        if (is_shared)
            g_hash_table_add(memories->shared_with_regions, GUINT_TO_POINTER(memory));
    }
    return regions;
}

GList *hm_memories_shared_with_regions(const HmMemories *memories)
{
    return g_hash_table_get_keys(memories->shared_with_regions);
}
