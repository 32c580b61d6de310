#include "fix/draft.h"

HmFix *hm_draft_fix(HmFixKind kind, const HmHotField *field)
{
    uint32_t line_size = field->line->size;
    const HmHotObject *object = field->object;
    HmLanguage language = field->line->line->language;
    return hm_fix_new((HmFix){.kind = kind,
                              .language = language,
                              .line_size = line_size,
                              .object = object->name,
                              .type = object->type,
                              .storage = object->storage,
                              .size = object->size,
                              .alignment = hm_language_can_align(language) ? line_size : 0,
                              .misalignment = object->misalignment});
}

void hm_draft_for_array(HmFix *fix, const HmHotArray *array)
{
    fix->object = array->name;
    fix->type = array->type;
    fix->is_array = true;
    fix->is_inferred = array->is_inferred;
    fix->needs_wrapper = !array->has_own_type;
    fix->size = fix->new_size = array->stride;
    fix->misalignment = (fix->misalignment + array->start) & (fix->line_size - 1);
}

void hm_widen_member(HmFixMember *member, const HmHotField *field, const char *name, int64_t start,
                     uint64_t size)
{
    member->name = name;
    member->line_offset -= field->offset - start;
    member->size = size;
}

void hm_draft_add_member(HmFix *fix, HmFixMember member)
{
    for (size_t i = 0; i < fix->members->len; i++) {
        HmFixMember *known = &g_array_index(fix->members, HmFixMember, i);
        if (known->group == member.group && known->line_offset == member.line_offset) {
            known->is_written |= member.is_written;
            return;
        }
    }
    g_array_append_val(fix->members, member);
}
