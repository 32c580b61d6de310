#include "contention/profile.h"

bool hm_line_size_is_valid(uint64_t size)
{
    return size >= HM_MIN_LINE_SIZE && size <= HM_MAX_LINE_SIZE && (size & (size - 1)) == 0;
}

HmLine *hm_line_new(void)
{
    HmLine *line = g_new0(HmLine, 1);
    line->objects = g_ptr_array_new();
    line->uses = g_array_new(FALSE, FALSE, sizeof(HmUse));
    line->pairs = g_array_new(FALSE, FALSE, sizeof(HmFieldPair));
    line->advice = g_ptr_array_new();
    return line;
}

static void free_line(void *data)
{
    HmLine *line = data;
    g_ptr_array_unref(line->objects);
    g_array_unref(line->uses);
    g_array_unref(line->pairs);
    g_ptr_array_unref(line->advice);
    g_free(line);
}

HmProfile *hm_profile_new(void)
{
    HmProfile *profile = g_new0(HmProfile, 1);
    profile->strings = g_string_chunk_new(4096);
    profile->source = "watch";
    profile->command = "";
    profile->lines = g_ptr_array_new_with_free_func(free_line);
    profile->fields = g_array_new(FALSE, FALSE, sizeof(HmFieldTotal));
    profile->types = g_array_new(FALSE, FALSE, sizeof(HmTypeTotal));
    profile->notes = g_ptr_array_new();
    return profile;
}

void hm_profile_free(HmProfile *profile)
{
    if (!profile)
        return;
    g_string_chunk_free(profile->strings);
    g_ptr_array_unref(profile->lines);
    g_array_unref(profile->fields);
    g_array_unref(profile->types);
    g_ptr_array_unref(profile->notes);
    g_free(profile);
}
