#include "term/printable.h"

#include <string.h>

char *hm_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        GUnicodeType type = g_unichar_type(character);
        if (type == G_UNICODE_CONTROL)
            g_string_append_printf(out, "\\x%02x", character);
        else if (type == G_UNICODE_FORMAT || type == G_UNICODE_LINE_SEPARATOR ||
                 type == G_UNICODE_PARAGRAPH_SEPARATOR)
            g_string_append_printf(out, "\\u%04x", character);
        else
            g_string_append_unichar(out, character);
    }
    return g_string_free(out, FALSE);
}

static int width_at(const char *at)
{
    gunichar character = g_utf8_get_char(at);
    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

int hm_text_width(const char *printable)
{
    int width = 0;
    for (const char *at = printable; *at; at = g_utf8_next_char(at))
        width += width_at(at);
    return width;
}

int hm_append_fitted(GString *out, const char *printable, int width)
{
    int whole = hm_text_width(printable);
    if (whole <= width) {
        g_string_append(out, printable);
        return whole;
    }
    static const char gap[] = "...";
    int used = strlen(gap), head_end = used + (width - used) / 2;
    const char *head = printable, *tail = printable + strlen(printable);
    for (; used + width_at(head) <= head_end; head = g_utf8_next_char(head))
        used += width_at(head);
    for (; used + width_at(g_utf8_prev_char(tail)) <= width; tail = g_utf8_prev_char(tail))
        used += width_at(g_utf8_prev_char(tail));
    g_string_append_len(out, printable, head - printable);
    g_string_append(out, gap);
    g_string_append(out, tail);
    return used;
}
