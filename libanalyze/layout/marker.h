/* Region markers: HITMAP_REGION and HITMAP_REGION_END each map a memfd whose name holds the declaration. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool end;       /* only `stamp` and `address` are then set */
    uint64_t stamp; /* CLOCK_MONOTONIC nanoseconds; of two markers for one address, the later one holds */
    uint64_t address, element_size, count; /* the region's end does not overflow */
    char type[256];                        /* both are UTF-8 without control characters */
    char name[256];
} HmRegionMarker;

/* Takes a path from a perf mapping event or /proc/PID/maps. False for anything but a sound marker. */
bool hm_region_marker_parse(const char *mapping_path, HmRegionMarker *out);
