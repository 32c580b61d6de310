#include "rules/wording.h"

#include <inttypes.h>

#include "base/text.h"

const char *hm_word_bytes(const HmRuleTrial *trial, uint64_t count)
{
    return hm_keep_printf(trial->strings, "%" PRIu64 " byte%s", count, hm_plural(count));
}

const char *hm_word_part(const HmRuleTrial *trial, const HmPart *part, uint64_t index, bool indexed)
{
    const char *name = part->name, *size = hm_word_bytes(trial, part->extent.size);
    if (indexed && part->site.run.count > 1)
        name = hm_keep_printf(trial->strings, "%s[%" PRIu64 "]%s", part->site.name, index, part->path);
    if (!*part->path)
        return hm_keep_printf(trial->strings, "%s (%s)", name, size);
    return hm_keep_printf(trial->strings, "%s (offset %" PRIu64 ", %s)", name, part->extent.offset, size);
}

static const char *word_placement(const HmRuleTrial *trial, const HmPart *part, uint64_t origin)
{
    const HmRuleSite *site = &part->site;
    uint64_t into = (origin + site->run.start) % trial->line_size;
    const char *where = into ? hm_keep_printf(trial->strings, "%s into a line", hm_word_bytes(trial, into))
                             : "at the start of a line";
    const char *name =
        part->is_indexed ? hm_keep_printf(trial->strings, "%.*s", (int)(part->path - part->name), part->name)
                         : site->name;
    if (site->file && site->file->is_linked && site->kind != HM_SITE_MEMBER)
        return hm_keep_printf(trial->strings, "%s is linked at 0x%" PRIx64 " in %s, %s.", name,
                              site->run.start, site->file->name, where);
    if (site->file && !site->file->is_linked)
        return hm_keep_printf(trial->strings,
                              "That is so when %s lies %s, which the alignment of %s in %s, %" PRIu64
                              ", allows.",
                              name, where, site->section->name, site->file->name, site->run.align);
    if (site->run.align >= trial->line_size)
        return hm_keep_printf(trial->strings, "That is so with %s %s.", name, where);
    return hm_keep_printf(trial->strings,
                          "That is so when %s lies %s, which an alignment of %" PRIu64 " allows.", name,
                          where, site->run.align);
}

HmViolation hm_violation_at(const HmRuleTrial *trial, const HmPart *a, const HmPart *b, uint64_t origin)
{
    return (HmViolation){
        .placement = word_placement(trial, a, origin),
        .culprits = {{a->name, a->extent}, b ? (HmCulprit){b->name, b->extent} : (HmCulprit){0}},
        .has_address = true,
        .address = (origin + a->site.run.start) % trial->line_size};
}
