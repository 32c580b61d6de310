/* The numbered memories of a program, each with its regions: a process's private one, or a shared object. */
#pragma once

#include "base/intervals.h"
#include "events/event.h"

typedef struct {
    uint32_t number;
    size_t mappings; /* that show it; they count themselves */
} HmSharedMemory;

typedef struct HmMemories HmMemories;

/* They must outlive the mappings. */
HmMemories *hm_memories_new(void);
void hm_memories_free(HmMemories *memories);

/* Returns its number, which is never 0. It starts with the regions of the memory `parent`. */
uint32_t hm_memories_add_private(HmMemories *memories, uint32_t parent);
void hm_memories_end_private(HmMemories *memories, uint32_t memory);

/* Finds or adds the object behind a mapping. NULL for a private one. */
HmSharedMemory *hm_memories_shared(HmMemories *memories, const HmMappingEvent *mapping);

/* Once there are many, drops the shared objects that no mapping shows. One that comes back gets a new number.
 */
void hm_memories_forget_unmapped(HmMemories *memories);

/* The first gives NULL when the memory has never had any. */
HmIntervals *hm_memories_regions(const HmMemories *memories, uint32_t memory);
HmIntervals *hm_memories_add_regions(HmMemories *memories, uint32_t memory, bool is_shared);

/* The numbers, as pointers. The caller frees the list. */
GList *hm_memories_shared_with_regions(const HmMemories *memories);
