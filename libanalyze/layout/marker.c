#include "layout/marker.h"

#include <string.h>

#include "layout/spelling.h"

enum {
    VERB,
    STAMP,
    ADDRESS,
    ELEMENT_SIZE,
    COUNT,
    TYPE,
    NAME,
    AFTER_LAST_COMMA,
    PART_COUNT
};

static bool parse_hex(const char *text, uint64_t *out)
{
    guint64 value;
    bool parsed = g_ascii_string_to_unsigned(text, 16, 0, UINT64_MAX, &value, NULL);
    *out = parsed ? value : 0;
    return parsed;
}

/* A name can be any bytes, and may have been cut in the middle of a character. */
static void copy_printable(char *out, size_t size, const char *text)
{
    g_strlcpy(out, text, size);
    for (char *at = out; *at;) {
        gunichar character = g_utf8_get_char_validated(at, -1);
        if (g_unichar_validate(character) && !g_unichar_iscntrl(character))
            at = g_utf8_next_char(at);
        else
            *at++ = '?';
    }
}

bool hm_region_marker_parse(const char *mapping_path, HmRegionMarker *out)
{
    static const char prefix[] = "/memfd:hitmap:1:";
    if (!g_str_has_prefix(mapping_path, prefix))
        return false;
    g_auto(GStrv) parts = g_strsplit(mapping_path + strlen(prefix), ",", PART_COUNT);
    if (g_strv_length(parts) != PART_COUNT)
        return false;

    HmRegionMarker marker = {.end = g_str_equal(parts[VERB], "end")};
    if ((!marker.end && !g_str_equal(parts[VERB], "begin")) || !parse_hex(parts[STAMP], &marker.stamp) ||
        !parse_hex(parts[ADDRESS], &marker.address) ||
        !parse_hex(parts[ELEMENT_SIZE], &marker.element_size) || !parse_hex(parts[COUNT], &marker.count))
        return false;
    if (marker.element_size != 0 && marker.count > (UINT64_MAX - marker.address) / marker.element_size)
        return false;

    g_autofree char *spelling = g_uri_unescape_string(parts[TYPE], NULL);
    g_autofree char *name = g_uri_unescape_string(parts[NAME], NULL);
    if (!spelling || !name)
        return false;
    g_autofree char *type = hm_tidy_type(spelling);
    copy_printable(marker.type, sizeof(marker.type), type);
    copy_printable(marker.name, sizeof(marker.name), *name ? name : type);
    *out = marker;
    return true;
}
