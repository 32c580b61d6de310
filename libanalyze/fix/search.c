#include "fix/search.h"

static bool try_paddings(const HmSearch *search, uint64_t size, uint64_t alignment, HmFix *fix)
{
    const HmElementRun run = {alignment, 0, size, search->count};
    uint64_t most = search->move >= HM_MOVE_SECOND ? size - fix->size : 0;
    for (uint64_t padding = 0; padding <= most; padding += search->field_step) {
        HmExtent a = search->a, b = search->b;
        a.offset += search->move == HM_MOVE_BOTH ? padding : 0;
        b.offset += padding;
        if (search->move == HM_MOVE_ELEMENT)
            a.size = b.size = size;
        if (search->hazard(&run, a, b, fix->line_size, &(HmWitness){0}))
            continue;
        fix->new_size = size;
        fix->alignment = alignment;
        fix->moves[0].to = a;
        fix->moves[1].to = b;
        return true;
    }
    return false;
}

bool hm_search_fix(const HmSearch *search, HmFix *fix)
{
    uint64_t kept = fix->old_alignment, most_alignment = search->may_align ? MAX(fix->line_size, kept) : kept;
    /* A line's worth in front of a field and another after it is always enough. */
    uint64_t most_size = fix->size + 2 * MAX(fix->line_size, search->size_step);
    for (uint64_t size = fix->size; size <= most_size; size += search->size_step)
        for (uint64_t alignment = kept; alignment <= most_alignment; alignment *= 2)
            if ((!search->aligns_type || alignment == kept || size % alignment == 0) &&
                try_paddings(search, size, alignment, fix))
                return true;
    return false;
}
