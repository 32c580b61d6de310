/* Streams the events of a recording, one frame in memory at a time. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "recording/event.h"

typedef struct HmReader HmReader;

HmReader *hm_reader_open(const char *path, GError **error);

/* Reads through a copy of `fd`, whose position does not matter. */
HmReader *hm_reader_open_fd(int fd, const char *name, GError **error);

void hm_reader_free(HmReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmReader, hm_reader_free)

const char *hm_reader_name(const HmReader *reader);

/* Returns false, with `error` set, to stop the replay. */
typedef bool HmEventHandler(const HmEvent *event, void *context, GError **error);

/*
 * Passes every event to `handler`, from the first. Each call gives the same events, even while the file
 * grows. A file that was cut short is no error: its whole frames are replayed, and it lacks HM_EVENT_END.
 */
bool hm_reader_replay(HmReader *reader, HmEventHandler *handler, void *context, GError **error);
