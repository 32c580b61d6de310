/* The kernel's records as hitmap's events, alike for a live ring and for a perf.data. */
#pragma once

#include "input/perf/record.h"
#include "layout/marker.h"

/* A fork, an exit, a name, a loss, or a mapping with the region that it may declare. Ignores the rest. */
void hm_emit_news(const HmEventSink *sink, const HmRecord *record);

void hm_emit_marker(const HmEventSink *sink, uint32_t pid, const HmRegionMarker *marker);

/* Without the access's code and width. One that is neither load nor store gets no address. */
void hm_memory_sample_of(const HmRecord *record, HmEvent *event);
