#include "profile/segments.h"

#include <string.h>

#include "base/text.h"

enum {
    /* Naming is slow, so a gap is searched in steps. What ends a gap is nearly always aligned so. */
    GAP_STEP = 4
};

static HmNamedBy naming_at(const GArray *segments, uint32_t offset)
{
    for (size_t i = 0; i < segments->len; i++) {
        const HmSegment *segment = &g_array_index(segments, HmSegment, i);
        if (hm_spans_overlap(segment->span, (HmSpan){offset, 1}))
            return segment->by;
    }
    return HM_NAMED_BY_MAPPING;
}

static bool ends_in_offset(const char *path)
{
    const char *plus = strrchr(path, '+');
    return plus && plus[1] && !plus[1 + strspn(plus + 1, "0123456789")];
}

static HmSegment segment_for(const HmName *name, HmSpan span, GStringChunk *strings)
{
    const char *path = !name->element ? name->object : ends_in_offset(name->path) ? NULL : name->path;
    return (HmSegment){.span = span,
                       .by = name->by,
                       .object = hm_keep(strings, name->object),
                       .element = g_strcmp0(name->element, path) ? hm_keep(strings, name->element) : NULL,
                       .type = hm_keep(strings, name->type),
                       .path = hm_keep(strings, path)};
}

void hm_segments_update(GArray *segments, const HmProgram *program, HmProcess *process, uint64_t address,
                        HmNamedBy by, uint32_t line_size, GStringChunk *strings)
{
    if (by <= HM_NAMED_BY_BLOCK || by <= naming_at(segments, address % line_size))
        return;
    g_array_set_size(segments, 0);
    g_autoptr(GStringChunk) scratch = g_string_chunk_new(1024);
    uint64_t line = address - address % line_size;
    for (uint32_t offset = 0, named = 0; offset < line_size;) {
        HmName name = hm_name_data(program, process, line + offset, 0, scratch);
        uint64_t start = name.element ? name.leaf_address : name.object_address;
        uint64_t size = name.element ? name.leaf_size : name.object_size;
        uint64_t before = line + offset - start;
        if (name.by <= HM_NAMED_BY_BLOCK || before >= size) {
            offset += GAP_STEP - offset % GAP_STEP;
            continue;
        }
        uint32_t first = offset - MIN(before, offset - named);
        named = offset += MIN(size - before, line_size - offset);
        HmSegment segment = segment_for(&name, (HmSpan){first, named - first}, strings);
        g_array_append_val(segments, segment);
    }
}
