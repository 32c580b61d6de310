#include "base/text.h"

const char *hm_keep(GStringChunk *pool, const char *text)
{
    return text ? g_string_chunk_insert_const(pool, text) : NULL;
}

const char *hm_keep_printf(GStringChunk *pool, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return hm_keep(pool, text);
}
