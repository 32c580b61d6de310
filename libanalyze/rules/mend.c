#include "rules/mend.h"

#include <inttypes.h>

#include "base/text.h"

uint64_t hm_mend_kept_alignment(const HmRuleSite *site)
{
    return site->file || site->kind == HM_SITE_MEMBER ? site->type_align : site->run.align;
}

typedef struct {
    const HmPart *a, *b;
    HmMove move;
    HmHazard *hazard;
    uint32_t line;
} Search;

static bool try_paddings(const Search *search, HmMend *mend)
{
    const HmPart *a = search->a, *b = search->b;
    const HmElementRun run = {mend->align, 0, mend->size, a->is_indexed ? HM_ANY_COUNT : a->site.run.count};
    uint64_t most = search->move >= HM_MOVE_SECOND ? mend->size - a->site.run.stride : 0;
    uint64_t step = search->move == HM_MOVE_BOTH ? MAX(a->align, b->align) : b->align;
    for (uint64_t padding = 0; padding <= most; padding += step) {
        mend->a = a->extent;
        mend->b = b->extent;
        mend->a.offset += search->move == HM_MOVE_BOTH ? padding : 0;
        mend->b.offset += padding;
        if (search->move == HM_MOVE_ELEMENT)
            mend->a.size = mend->b.size = mend->size;
        if (!search->hazard(&run, mend->a, mend->b, search->line, &(HmWitness){0}))
            return true;
    }
    return false;
}

HmMend hm_mend_find(const HmPart *a, const HmPart *b, HmMove move, HmHazard *hazard, uint32_t line)
{
    const HmRuleSite *site = &a->site;
    const Search search = {a, b, move, hazard, line};
    uint64_t kept = hm_mend_kept_alignment(site), size = site->run.stride;
    /* A line's worth in front of a field and another after it is always enough. */
    for (; size <= site->run.stride + 2 * MAX(line, site->type_align); size += site->type_align) {
        for (uint64_t align = kept; align == kept || align <= line; align *= 2) {
            HmMend mend = {.size = size, .align = align};
            /* An alignment that is part of a type rounds its size up. */
            bool can_be = site->kind != HM_SITE_TYPE || align == kept || size % align == 0;
            if (can_be && try_paddings(&search, &mend))
                return mend;
        }
    }
    return (HmMend){0};
}

const char *hm_mend_word(const HmRuleTrial *trial, const HmPart *a, const HmPart *b, const HmMend *mend)
{
    if (!mend->size)
        return NULL;
    const HmRuleSite *site = &a->site;
    g_autoptr(GString) text = g_string_new(NULL);
    if (mend->a.offset != a->extent.offset)
        g_string_append_printf(text, " and move %s to offset %" PRIu64, a->name, mend->a.offset);
    if (mend->b.offset != b->extent.offset && b != a)
        g_string_append_printf(text, " and move %s to offset %" PRIu64, b->name, mend->b.offset);
    bool aligns =
        mend->align != hm_mend_kept_alignment(site) || (mend->size == site->run.stride && !text->len);
    bool rounds_up =
        aligns && site->kind == HM_SITE_TYPE &&
        mend->size == hm_round_up(site->run.stride + mend->b.offset - MIN(b->extent.offset, mend->b.offset),
                                  mend->align);
    if (mend->size != site->run.stride && !rounds_up)
        g_string_append_printf(text, " and pad %s from %" PRIu64 " to %" PRIu64 " bytes", site->type,
                               site->run.stride, mend->size);
    if (aligns && site->kind == HM_SITE_POINTER)
        g_string_append_printf(
            text, " and allocate %s at a multiple of %" PRIu64 " (then add: assume-aligned %s %" PRIu64 ")",
            site->name, mend->align, site->name, mend->align);
    else if (aligns)
        g_string_append_printf(text, " and give %s _Alignas(%" PRIu64 ")", site->name, mend->align);
    if (rounds_up && mend->size != site->run.stride)
        g_string_append_printf(text, ", which takes it from %" PRIu64 " to %" PRIu64 " bytes",
                               site->run.stride, mend->size);
    else if (rounds_up)
        g_string_append_printf(text, ". If its allocator aligns it, add: assume-aligned %s %" PRIu64,
                               site->name, mend->align);
    const char *clauses = text->str + sizeof " and";
    return hm_keep_printf(trial->strings, "%c%s.", g_ascii_toupper(*clauses), clauses + 1);
}
