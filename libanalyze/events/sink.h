/* Where a producer of events puts them. */
#pragma once

#include <glib.h>

#include "events/event.h"

typedef struct {
    void (*add)(void *context, HmEvent *event); /* sets the event's time */
    void *context;
} HmEventSink;

static inline void hm_emit(const HmEventSink *sink, HmEvent *event)
{
    sink->add(sink->context, event);
}

void hm_emit_note(const HmEventSink *sink, const char *format, ...) G_GNUC_PRINTF(2, 3);
