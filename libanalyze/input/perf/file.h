/* The container of a perf.data, in file or pipe form and either byte order: where its records lie. */
#pragma once

#include "input/perf/cursor.h"

typedef struct {
    int fd; /* borrowed, as is the name */
    const char *name;
    uint64_t size;
    bool swapped;
    bool piped;      /* its events and features are records too */
    bool unfinished; /* perf never came back to say where the records end */
    uint64_t data_start, data_end;
} HmPerfFile;

/* Records that perf itself adds to the kernel's. */
enum {
    HM_PERF_ATTRIBUTES = 64,
    HM_PERF_TRACING_DATA = 66,
    HM_PERF_BUILD_ID = 67,
    HM_PERF_TRACE_INFO = 70,
    HM_PERF_TRACE = 71,
    HM_PERF_FEATURE = 80,
    HM_PERF_COMPRESSED = 81,
    HM_PERF_COMPRESSED2 = 83,
};

/* Takes a record with its header. Returns false, with `error` set, to stop the walk. */
typedef bool HmPerfVisitor(uint32_t type, const uint8_t *bytes, size_t size, void *context, GError **error);

/* Visits each whole record in the file's order, uncompressed. Sets `*cut_short` if the rest is missing. */
bool hm_perf_file_walk(const HmPerfFile *file, HmPerfVisitor *visit, void *context, bool *cut_short,
                       GError **error);

/* Fails unless all the bytes are there. */
bool hm_perf_file_read(const HmPerfFile *file, uint64_t offset, void *buffer, size_t size, GError **error);

/* Returns false. */
bool hm_perf_file_damaged(const HmPerfFile *file, const char *how, GError **error);
