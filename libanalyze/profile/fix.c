#include "profile/fix.h"

HmFix *hm_fix_new(HmFix fields)
{
    fields.members = g_array_new(FALSE, FALSE, sizeof(HmFixMember));
    return g_memdup2(&fields, sizeof fields);
}

void hm_fix_free(HmFix *fix)
{
    if (!fix)
        return;
    hm_fix_free(fix->also);
    hm_fix_free(fix->true_part);
    g_array_unref(fix->members);
    g_free(fix);
}

const char *hm_fix_kind_name(HmFixKind kind)
{
    static const char *const names[] = {
        [HM_FIX_SEPARATE_FIELDS] = "separate_fields",
        [HM_FIX_PAD_ELEMENTS] = "pad_elements",
        [HM_FIX_ISOLATE_OBJECTS] = "isolate_objects",
        [HM_FIX_ALIGN_ALLOCATION] = "align_allocation",
        [HM_FIX_PAD_ALLOCATION] = "pad_allocation",
        [HM_FIX_PARTITION_ELEMENTS] = "partition_elements",
        [HM_FIX_PLACE_FIELDS] = "place_fields",
        [HM_FIX_GATHER_FIELDS] = "gather_fields",
        [HM_FIX_RESIZE] = "resize",
        [HM_FIX_REORDER_FIELDS] = "reorder_fields",
        [HM_FIX_SPLIT_FIELD] = "split_field",
        [HM_FIX_ISOLATE_ELEMENT] = "isolate_element",
        [HM_FIX_PRIVATE_COPY] = "private_copy",
        [HM_FIX_STORE_ON_CHANGE] = "store_on_change",
        [HM_FIX_PER_THREAD] = "per_thread",
        [HM_FIX_USE_LESS] = "use_less",
    };
    return names[kind];
}

bool hm_language_can_align(HmLanguage language)
{
    return language != HM_LANGUAGE_GO && language != HM_LANGUAGE_FORTRAN;
}
