/* The container of a recording: a header, then frames. Integers are little-endian. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define HM_RECORDING_MAGIC "HITMAP\r\n"

enum {
    HM_RECORDING_VERSION = 1,
    HM_FRAME_EVENTS = 1,          /* one zstd frame, with size and checksum, that holds whole events */
    HM_MAX_FRAME_SIZE = 64 << 20, /* compressed or not */
};

typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t reserved;
} HmFileHeader;

typedef struct {
    uint32_t kind;
    uint32_t size;  /* of what follows this header */
    uint32_t check; /* tells a damaged size from a file that was cut short */
} HmFrameHeader;

G_STATIC_ASSERT(sizeof(HmFileHeader) == 16);
G_STATIC_ASSERT(sizeof(HmFrameHeader) == 12);

static inline uint32_t hm_frame_check(uint32_t kind, uint32_t size)
{
    return ~(kind ^ size);
}

static inline HmFrameHeader hm_frame_header(uint32_t kind, uint32_t size)
{
    return (HmFrameHeader){GUINT32_TO_LE(kind), GUINT32_TO_LE(size),
                           GUINT32_TO_LE(hm_frame_check(kind, size))};
}
