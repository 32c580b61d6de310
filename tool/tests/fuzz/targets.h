/* The fuzz targets. Each gives any bytes to one reader, and uses what opens as the verbs would. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define FORMATS SOURCE_ROOT "/libanalyze/tests/formats"
#define CORPUS SOURCE_ROOT "/tool/tests/fuzz/corpus"

enum {
    FUZZ_TURNS = 8
};

typedef struct {
    const char *name; /* also of its folder in the corpus */
    /* Returns whether they opened. The dearer uses take turns, so that the fuzzer stays fast. */
    bool (*run)(const uint8_t *bytes, size_t size, unsigned turn);
} FuzzTarget;

/* Ends with one that has no name. */
extern const FuzzTarget fuzz_targets[];

/* The recording target takes a recording, or else bare events, which no checksum guards. This gives the
 * events of either. */
GByteArray *fuzz_bare_events(const uint8_t *bytes, size_t size);
