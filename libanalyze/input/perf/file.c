#include "input/perf/file.h"

#include <unistd.h>
#include <zstd.h>

#include "base/error.h"

enum {
    HEADER_SIZE = 8,
    BUFFER_SIZE = 256 << 10,
    /* Stack dumps, which compress best, shrink by a few hundred times. */
    MOST_EXPANSION = 1000,
    FREE_EXPANSION = 16 << 20,
};

typedef struct {
    const HmPerfFile *file;
    HmPerfVisitor *visit;
    void *context;
    /* All compressed records are one zstd stream, and a record can begin in one and end in the next. */
    ZSTD_DCtx *decompressor;
    ZSTD_outBuffer expanded;
    uint64_t allowance;
} Walk;

static void clear_walk(Walk *walk)
{
    ZSTD_freeDCtx(walk->decompressor);
    g_free(walk->expanded.dst);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, clear_walk)

bool hm_perf_file_damaged(const HmPerfFile *file, const char *how, GError **error)
{
    return hm_fail(error, HM_ERROR_INVALID, "%s is damaged: %s", file->name, how);
}

bool hm_perf_file_read(const HmPerfFile *file, uint64_t offset, void *buffer, size_t size, GError **error)
{
    ssize_t got = pread(file->fd, buffer, size, offset);
    if (got < 0)
        return hm_fail_errno(error, "cannot read %s", file->name);
    return (size_t)got == size || hm_fail(error, HM_ERROR_INVALID, "%s shrank while it was read", file->name);
}

typedef enum {
    WHOLE,
    PARTIAL,
    TOO_SMALL,
} Framing;

static inline Framing frame(const Walk *walk, const uint8_t *bytes, size_t available, uint32_t *type,
                            size_t *size)
{
    HmCursor header = hm_cursor(bytes, available, walk->file->swapped);
    *type = hm_cursor_u32(&header);
    hm_cursor_u16(&header);
    *size = hm_cursor_u16(&header);
    return header.failed || *size > available ? PARTIAL : *size < HEADER_SIZE ? TOO_SMALL : WHOLE;
}

static bool visit_expanded(Walk *walk, GError **error)
{
    uint8_t *bytes = walk->expanded.dst;
    size_t at = 0, size;
    uint32_t type;
    Framing framing;
    for (; (framing = frame(walk, bytes + at, walk->expanded.pos - at, &type, &size)) == WHOLE; at += size)
        if (!walk->visit(type, bytes + at, size, walk->context, error))
            return false;
    walk->expanded.pos -= at;
    memmove(bytes, bytes + at, walk->expanded.pos);
    return framing == PARTIAL ||
           hm_perf_file_damaged(walk->file, "a compressed record is smaller than its header", error);
}

static bool expand(Walk *walk, uint32_t type, HmCursor body, GError **error)
{
    /* The second kind is padded, so it says how much of it is data. */
    if (type == HM_PERF_COMPRESSED2)
        body = hm_cursor_part(&body, hm_cursor_u64(&body));
    if (body.failed)
        return hm_perf_file_damaged(walk->file, "a compressed record is shorter than it says", error);
    if (!walk->decompressor) {
        walk->decompressor = ZSTD_createDCtx();
        walk->expanded = (ZSTD_outBuffer){g_malloc(BUFFER_SIZE), BUFFER_SIZE, 0};
    }
    ZSTD_inBuffer input = {body.at, hm_cursor_left(&body), 0};
    walk->allowance += MOST_EXPANSION * input.size;
    for (bool filled = false; input.pos < input.size || filled;) {
        size_t before = walk->expanded.pos;
        size_t result = ZSTD_decompressStream(walk->decompressor, &walk->expanded, &input);
        if (ZSTD_isError(result))
            return hm_fail(error, HM_ERROR_INVALID, "%s is damaged in its compressed records: %s",
                           walk->file->name, ZSTD_getErrorName(result));
        if (walk->expanded.pos - before > walk->allowance)
            return hm_fail(error, HM_ERROR_UNSUPPORTED,
                           "%s expands to more than %d times its size, which is past hitmap's limit",
                           walk->file->name, MOST_EXPANSION);
        walk->allowance -= walk->expanded.pos - before;
        filled = walk->expanded.pos == walk->expanded.size;
        if (!visit_expanded(walk, error))
            return false;
    }
    return true;
}

/* `*payload` gets the bytes that follow the record without being counted in its size. */
static bool take(Walk *walk, uint32_t type, const uint8_t *bytes, size_t size, uint64_t *payload,
                 GError **error)
{
    HmCursor body = hm_cursor(bytes + HEADER_SIZE, size - HEADER_SIZE, walk->file->swapped);
    if (type == HM_PERF_COMPRESSED || type == HM_PERF_COMPRESSED2)
        return expand(walk, type, body, error);
    if (type == HM_PERF_TRACE)
        *payload = hm_cursor_u64(&body);
    else if (type == HM_PERF_TRACING_DATA)
        *payload = hm_cursor_u32(&body);
    return walk->visit(type, bytes, size, walk->context, error);
}

bool hm_perf_file_walk(const HmPerfFile *file, HmPerfVisitor *visit, void *context, bool *cut_short,
                       GError **error)
{
    g_auto(Walk) walk = {.file = file, .visit = visit, .context = context, .allowance = FREE_EXPANSION};
    g_autofree uint8_t *buffer = g_malloc(BUFFER_SIZE);
    uint64_t offset = file->data_start, end = MIN(file->data_end, file->size);
    while (offset < end) {
        size_t available = MIN(BUFFER_SIZE, end - offset), at = 0, size;
        if (!hm_perf_file_read(file, offset, buffer, available, error))
            return false;
        uint64_t payload = 0;
        uint32_t type;
        Framing framing = WHOLE;
        for (; !payload && (framing = frame(&walk, buffer + at, available - at, &type, &size)) == WHOLE;
             at += size)
            if (!take(&walk, type, buffer + at, size, &payload, error))
                return false;
        /* After a crash, a file can end in blocks that were never written. */
        if (framing == TOO_SMALL && !file->unfinished)
            return hm_perf_file_damaged(file, "a record is smaller than its header", error);
        if (!at || payload > end - offset - at)
            break;
        offset += at + payload;
    }
    *cut_short |= offset < file->data_end || walk.expanded.pos || file->unfinished;
    return true;
}
