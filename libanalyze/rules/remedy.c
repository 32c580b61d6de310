#include "rules/remedy.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "fix/wording.h"

/*
 * The files tell which languages they hold, and the name which of them declared it: every Rust name has a
 * path. Saved tables tell nothing, but a plain name in them is most likely from the C macros.
 */
static HmLanguage language_of(const HmSubject *subject, const HmRuleSite *site)
{
    HmLanguage language = site->file ? site->file->language : HM_LANGUAGE_UNKNOWN;
    for (guint i = 0; !site->file && i < subject->files->len; i++)
        language = MAX(language, ((const HmStatics *)subject->files->pdata[i])->language);
    bool is_plain = !strpbrk(site->name, ":<") && !strpbrk(site->type ?: "", ":<");
    if (is_plain)
        return language == HM_LANGUAGE_RUST || !language ? HM_LANGUAGE_C : language;
    return language == HM_LANGUAGE_C ? HM_LANGUAGE_CPP : language;
}

HmFix hm_rule_fix(const HmRuleTrial *trial, HmFixKind kind, const HmPart *a, const HmPart *b)
{
    const HmRuleSite *site = &a->site;
    /* A static object's address is luck, which a relink ends, so only its type's alignment lasts. */
    uint64_t alignment = site->file || site->kind == HM_SITE_MEMBER ? site->type_align : site->run.align;
    return (HmFix){.kind = kind,
                   .language = language_of(trial->subject, site),
                   .line_size = trial->line_size,
                   .object = site->kind == HM_SITE_TYPE ? NULL : site->name,
                   .type = site->type,
                   .storage = site->kind == HM_SITE_POINTER ? HM_STORAGE_HEAP
                              : site->file                  ? HM_STORAGE_STATIC
                                                            : HM_STORAGE_UNKNOWN,
                   .size = site->run.stride,
                   .new_size = site->run.stride,
                   .old_alignment = alignment,
                   .alignment = trial->line_size,
                   .moves = {{a->name, a->extent, a->extent}, {b->name, b->extent, b->extent}}};
}

HmFix hm_rule_search_fix(const HmRuleTrial *trial, const HmPart *a, const HmPart *b, HmMove move,
                         HmHazard *hazard)
{
    HmFix fix = hm_rule_fix(trial, HM_FIX_PLACE_FIELDS, a, b);
    HmSearch search = {.hazard = hazard,
                       .move = move,
                       .a = a->extent,
                       .b = b->extent,
                       .field_step = move == HM_MOVE_BOTH ? MAX(a->align, b->align) : b->align,
                       .size_step = a->site.type_align,
                       .count = a->is_indexed ? HM_ANY_COUNT : a->site.run.count,
                       .aligns_type = a->site.kind == HM_SITE_TYPE};
    /* Where the language cannot ask for an alignment, one is the last resort. */
    if (!hm_language_can_align(fix.language) && hm_search_fix(&search, &fix))
        return fix;
    search.may_align = true;
    return hm_search_fix(&search, &fix) ? fix : (HmFix){0};
}

/* No table can promise how an allocator aligns, so the rules file has to. */
static bool needs_assumption(const HmPart *part, const HmFix *fix)
{
    if (fix->kind != HM_FIX_PLACE_FIELDS || !hm_fix_aligns(fix))
        return false;
    return part->site.kind == HM_SITE_POINTER ||
           (part->site.kind == HM_SITE_TYPE && fix->new_size == fix->size);
}

void hm_violation_set_fix(HmViolation *violation, const HmRuleTrial *trial, const HmPart *part, HmFix fix)
{
    if (fix.kind == HM_FIX_NONE)
        return;
    g_autofree char *words = hm_word_rule_fix(&fix);
    violation->fix = fix;
    violation->remedy =
        needs_assumption(part, &fix)
            ? hm_keep_printf(trial->strings,
                             "%s Once its allocator aligns it, add: assume-aligned %s %" PRIu64 ".", words,
                             part->site.name, fix.alignment)
            : hm_keep(trial->strings, words);
}
