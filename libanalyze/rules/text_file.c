#include "rules/text_file.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"

enum {
    MOST_MIB = 64,
    BYTE_ORDER_MARK = 0xfeff,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* In pieces, since the file may be a pipe or a device that never ends. */
static bool read_text(const char *path, GString *text, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "re");
    char piece[1 << 16];
    for (size_t size; file && (size = fread(piece, 1, sizeof piece, file));) {
        if (memchr(piece, 0, size))
            return hm_fail(error, HM_ERROR_INVALID,
                           "%s is not UTF-8 text: it holds zero bytes, as UTF-16 does", path);
        if (g_string_append_len(text, piece, size)->len > (size_t)MOST_MIB << 20)
            return hm_fail(error, HM_ERROR_INVALID, "%s is larger than %d MiB", path, MOST_MIB);
    }
    return (file && !ferror(file)) || hm_fail_errno(error, "cannot read %s", path);
}

char **hm_text_file_lines(const char *path, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!read_text(path, text, error))
        return NULL;
    g_autofree char *valid = g_utf8_make_valid(text->str, text->len);
    g_string_truncate(text, 0);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == '\n' || (character == '\r' && at[1] != '\n'))
            g_string_append_c(text, '\n');
        else
            g_string_append_unichar(
                text, g_unichar_isspace(character) || character == BYTE_ORDER_MARK ? ' ' : character);
    }
    GPtrArray *lines = g_ptr_array_new();
    for (char *rest = text->str; rest;)
        g_ptr_array_add(lines, g_strstrip(g_strdup(strsep(&rest, "\n"))));
    g_ptr_array_add(lines, NULL);
    return (char **)g_ptr_array_free(lines, FALSE);
}
