/* The live regions of one piece of memory: a process's private memory, or a shared object. */
#pragma once

#include "base/intervals.h"
#include "layout/object.h"

typedef struct HmRegion HmRegion;
struct HmRegion {
    uint32_t id;     /* later regions have greater ones */
    HmObject object; /* its address is an offset in the memory */
    uint64_t end;
    HmRegion *outer; /* a region that holds this one, and shows again when this one ends */
};

/* The values are HmRegion. */
HmIntervals *hm_regions_new(void);

/* A region that began at the same offset ends. `object`'s strings must outlive the regions. */
void hm_regions_declare(HmIntervals *regions, uint32_t id, const HmObject *object, uint64_t size);

/* Ends the region that begins at `start`, with those inside it. */
void hm_regions_end(HmIntervals *regions, uint64_t start);

/* The id of the newest region that overlaps the bytes, or 0. */
uint32_t hm_regions_newest(const HmIntervals *regions, uint64_t start, uint64_t end);
