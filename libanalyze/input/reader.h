/* Streams the events of a recording, one frame in memory at a time. A perf.data reads as a recording too. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "program/program.h"

typedef struct HmReader HmReader;

/* "-" is standard input. What comes through a pipe is kept in a temporary file, to be read again. */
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
 * Events come in order of time, except that a perf.data's samples may pass one another.
 */
bool hm_reader_replay(HmReader *reader, HmEventHandler *handler, void *context, GError **error);

/* These are for a perf.data, which lacks the symbols and tables that a recording holds. */
typedef struct {
    const char *symfs; /* a folder to search for binaries, or NULL */
    bool skip_binaries;
    bool extract; /* makes tables from the DWARF of binaries that have none */
} HmReplayOptions;

bool hm_reader_replay_with(HmReader *reader, const HmReplayOptions *options, HmEventHandler *handler,
                           void *context, GError **error);

/*
 * For a handler: a memory sample's access, with its code and width. A perf.data's instructions are decoded
 * only when asked for, which may pass the handler an HM_EVENT_CODE. `process` has seen this replay's events.
 */
HmAccess hm_reader_explain(HmReader *reader, const HmProcess *process, const HmMemorySampleEvent *sample);
