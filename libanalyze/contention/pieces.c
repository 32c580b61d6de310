#include "contention/pieces.h"

#include <string.h>

#include "base/text.h"

enum {
    /* Naming is slow, so a gap is searched in steps. What ends a gap is nearly always aligned so. */
    GAP_STEP = 4
};

static HmNamedBy naming_at(const GArray *pieces, uint32_t offset)
{
    for (size_t i = 0; i < pieces->len; i++) {
        const HmPiece *piece = &g_array_index(pieces, HmPiece, i);
        if (hm_spans_overlap(piece->span, (HmSpan){offset, 1}))
            return piece->by;
    }
    return HM_NAMED_BY_MAPPING;
}

static bool ends_in_offset(const char *path)
{
    const char *plus = strrchr(path, '+');
    return plus && plus[1] && !plus[1 + strspn(plus + 1, "0123456789")];
}

static HmPiece piece_for(const HmName *name, HmSpan span, GStringChunk *strings)
{
    const char *path = !name->element ? name->object : ends_in_offset(name->path) ? NULL : name->path;
    return (HmPiece){.span = span,
                     .by = name->by,
                     .object = hm_keep(strings, name->object),
                     .element = g_strcmp0(name->element, path) ? hm_keep(strings, name->element) : NULL,
                     .type = hm_keep(strings, name->type),
                     .path = hm_keep(strings, path)};
}

void hm_pieces_update(GArray *pieces, const HmProgram *program, HmProcess *process, uint64_t address,
                      HmNamedBy by, uint32_t line_size, GStringChunk *strings)
{
    if (by <= naming_at(pieces, address % line_size))
        return;
    g_array_set_size(pieces, 0);
    g_autoptr(GStringChunk) scratch = g_string_chunk_new(1024);
    uint64_t line = address - address % line_size;
    for (uint32_t offset = 0, named = 0; offset < line_size;) {
        HmName name = hm_name_data(program, process, line + offset, 0, scratch);
        uint64_t start = name.element ? name.leaf_address : name.object_address;
        uint64_t size = name.element ? name.leaf_size : name.object_size;
        uint64_t before = line + offset - start;
        if (name.by == HM_NAMED_BY_MAPPING || before >= size) {
            offset += GAP_STEP - offset % GAP_STEP;
            continue;
        }
        uint32_t first = offset - MIN(before, offset - named);
        named = offset += MIN(size - before, line_size - offset);
        HmPiece piece = piece_for(&name, (HmSpan){first, named - first}, strings);
        g_array_append_val(pieces, piece);
    }
}
