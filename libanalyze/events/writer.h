/* Appends events to a recording. Whatever has been flushed can be read, however the writer ends. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "events/event.h"

typedef struct HmWriter HmWriter;

/* Borrows `fd`. `name` is for messages. */
HmWriter *hm_writer_new(int fd, const char *name);
void hm_writer_free(HmWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmWriter, hm_writer_free)

/* For a trace, whose compression would otherwise take as long as running the program. */
void hm_writer_prefer_speed(HmWriter *writer);

/* After a failed write nothing more is written, and every flush gives that error. */
void hm_writer_add(HmWriter *writer, const HmEvent *event);
bool hm_writer_flush(HmWriter *writer, GError **error);

/* The bytes written, with those that wait for a flush as they are before compression. */
uint64_t hm_writer_size(const HmWriter *writer);
