#include "program/regions.h"

/* Bounds the walks along `outer`, whatever a recording holds. */
enum {
    MAX_NESTING = 16
};

static void clear_region(void *data)
{
    HmRegion *region = data;
    if (region->outer)
        g_rc_box_release_full(region->outer, clear_region);
}

HmIntervals *hm_regions_new(void)
{
    return hm_intervals_new(clear_region);
}

static bool lies_in(const HmRegion *region, const HmRegion *outer)
{
    while (region && region != outer)
        region = region->outer;
    return region != NULL;
}

void hm_regions_end(HmIntervals *regions, uint64_t start)
{
    HmRegion *region = hm_intervals_at(regions, start);
    while (region && region->object.address != start)
        region = region->outer;
    if (!region)
        return;

    g_rc_box_acquire(region);
    const HmInterval *piece;
    for (uint64_t at = start; (piece = hm_intervals_from(regions, at)) && piece->start < region->end;) {
        at = piece->end;
        if (lies_in(piece->value, region))
            hm_intervals_set(regions, piece->start, piece->end, region->outer);
    }
    g_rc_box_release_full(region, clear_region);
}

static int nesting(const HmRegion *region)
{
    return region ? 1 + nesting(region->outer) : 0;
}

void hm_regions_declare(HmIntervals *regions, uint32_t id, const HmObject *object, uint64_t size)
{
    hm_regions_end(regions, object->address);
    HmRegion *region = g_rc_box_new(HmRegion);
    *region = (HmRegion){.id = id, .object = *object, .end = object->address + size};

    /* One that the new region only partly overlaps described memory that has been reused. */
    HmRegion *outer;
    while ((outer = hm_intervals_at(regions, object->address)) && outer->end < region->end) {
        hm_regions_end(regions, outer->object.address);
        if (hm_intervals_at(regions, object->address) == outer)
            hm_intervals_set(regions, object->address, region->end, NULL);
    }
    if (outer && nesting(outer) < MAX_NESTING)
        region->outer = g_rc_box_acquire(outer);

    hm_intervals_set(regions, object->address, region->end, region);
    g_rc_box_release_full(region, clear_region);
}

uint32_t hm_regions_newest(const HmIntervals *regions, uint64_t start, uint64_t end)
{
    uint32_t newest = 0;
    const HmInterval *piece;
    for (uint64_t at = start; at < end && (piece = hm_intervals_from(regions, at)) && piece->start < end;
         at = piece->end)
        newest = MAX(newest, ((const HmRegion *)piece->value)->id);
    return newest;
}
