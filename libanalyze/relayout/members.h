/* A type's table as the members that a compiler would move about. */
#pragma once

#include "relayout/arrangement.h"

/* Appends HmMembers that lie as they were recorded. */
void hm_list_members(const HmType *type, GArray *members);

bool hm_member_has_field(const HmMember *member, const char *name);

/* What a value of that size can be assumed to need, where no table says. */
static inline uint64_t hm_natural_align(uint64_t size)
{
    uint64_t bits = size | sizeof(uint64_t);
    return bits & -bits;
}
