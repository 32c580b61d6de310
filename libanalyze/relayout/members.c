#include "relayout/members.h"

/* A table gives no alignment for a bare field. It needs no more than its size and its offset allow. */
static uint64_t align_of(const HmType *type, const HmField *field)
{
    uint64_t align =
        field->type && field->element_align ? field->element_align : hm_natural_align(field->size);
    uint64_t allowed = field->offset | MAX(type->align, 1);
    return MIN(align, allowed & -allowed);
}

static void add_member(GArray *members, const HmField *field, uint64_t offset, uint64_t size, uint64_t align)
{
    HmMember member = {.fields = field,
                       .field_count = field != NULL,
                       .old_offset = offset,
                       .old_size = size,
                       .offset = offset,
                       .size = size,
                       .align = align,
                       .position = members->len};
    g_array_append_val(members, member);
}

/* A gap that alignment explains is padding. Any other may hold fields that the table leaves out. */
static void add_gap(GArray *members, uint64_t start, uint64_t end, uint64_t next_align)
{
    if (end > hm_round_up(start, next_align))
        add_member(members, NULL, start, end - start, hm_natural_align(start | (end - start)));
}

void hm_list_members(const HmType *type, GArray *members)
{
    uint64_t end = 0;
    for (size_t i = 0; i < type->fields->len; i++) {
        const HmField *field = &g_array_index(type->fields, HmField, i);
        uint64_t align = align_of(type, field);
        if (field->offset < end) {
            HmMember *last = &g_array_index(members, HmMember, members->len - 1);
            last->field_count++;
            last->size = last->old_size = MAX(end, field->offset + field->size) - last->old_offset;
            last->align = MAX(last->align, field->offset == last->old_offset ? align : 1);
        } else {
            add_gap(members, end, field->offset, align);
            add_member(members, field, field->offset, field->size, align);
        }
        end = MAX(end, field->offset + field->size);
    }
    add_gap(members, end, type->size, MAX(type->align, 1));
}

bool hm_member_has_field(const HmMember *member, const char *name)
{
    for (uint32_t i = 0; i < member->field_count; i++)
        if (g_str_equal(member->fields[i].name, name))
            return true;
    return false;
}
