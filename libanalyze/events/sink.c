#include "events/sink.h"

void hm_emit_note(const HmEventSink *sink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    hm_emit(sink, &(HmEvent){.kind = HM_EVENT_NOTE, .text = text});
}
