/* Checked reading of bytes that the kernel or perf wrote. A failure sticks, so callers check once, at the
 * end. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *at, *end;
    bool swapped; /* they have the other byte order */
    bool failed;
} HmCursor;

static inline HmCursor hm_cursor(const void *bytes, size_t size, bool swapped)
{
    return (HmCursor){bytes, (const uint8_t *)bytes + size, swapped, false};
}

static inline size_t hm_cursor_left(const HmCursor *cursor)
{
    return cursor->end - cursor->at;
}

/* Moves past `count` items of `size` bytes. Returns the first, or NULL if they are not all there. */
static inline const uint8_t *hm_cursor_take(HmCursor *cursor, uint64_t count, size_t size)
{
    uint64_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > hm_cursor_left(cursor)) {
        cursor->failed = true;
        cursor->at = cursor->end;
        return NULL;
    }
    cursor->at += bytes;
    return cursor->at - bytes;
}

#define HM_DEFINE_CURSOR_READ(bits)                                                                          \
    static inline uint##bits##_t hm_cursor_u##bits(HmCursor *cursor)                                         \
    {                                                                                                        \
        uint##bits##_t value = 0;                                                                            \
        const uint8_t *bytes = hm_cursor_take(cursor, 1, sizeof value);                                      \
        if (bytes)                                                                                           \
            memcpy(&value, bytes, sizeof value);                                                             \
        return cursor->swapped ? __builtin_bswap##bits(value) : value;                                       \
    }
HM_DEFINE_CURSOR_READ(16)
HM_DEFINE_CURSOR_READ(32)
HM_DEFINE_CURSOR_READ(64)

/* The next `size` bytes, as a cursor of their own. */
static inline HmCursor hm_cursor_part(HmCursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor->at;
    hm_cursor_take(cursor, size, 1);
    return (HmCursor){cursor->failed ? cursor->at : start, cursor->at, cursor->swapped, cursor->failed};
}

/* A string that ends before the bytes do. The cursor stays where it is. */
static inline const char *hm_cursor_text(HmCursor *cursor)
{
    bool ends = hm_cursor_left(cursor) && memchr(cursor->at, 0, hm_cursor_left(cursor));
    cursor->failed |= !ends;
    return ends ? (const char *)cursor->at : "";
}
