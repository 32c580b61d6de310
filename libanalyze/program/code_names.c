#include "program/code_names.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

char *hm_function_name(const HmCode *code)
{
    if (*code->function)
        return hm_demangle(code->function);
    if (!code->binary)
        return g_strdup_printf("0x%" PRIx64, code->address);
    g_autofree char *base = g_path_get_basename(code->binary->path);
    return g_strdup_printf("%s+0x%" PRIx64, base, code->function_start ?: code->address);
}

char *hm_source_function_name(const HmCode *code)
{
    static const char *const marks[] = {".constprop.", ".isra.", ".part.", ".cold", ".lto_priv.", ".llvm."};
    char *name = hm_function_name(code);
    for (size_t i = 0; *code->function && i < G_N_ELEMENTS(marks); i++) {
        char *mark = strstr(name, marks[i]);
        if (mark && !g_ascii_isalpha(mark[strlen(marks[i])]))
            *mark = '\0';
    }
    return name;
}

const char *hm_name_function(const HmCode *code, GStringChunk *strings)
{
    g_autofree char *name = code ? hm_function_name(code) : NULL;
    return hm_keep(strings, name);
}

HmCodeName hm_name_code(const HmCode *code, GStringChunk *strings)
{
    if (!code)
        return (HmCodeName){0};
    return (HmCodeName){hm_name_function(code, strings),
                        code->binary ? hm_keep(strings, code->binary->path) : NULL,
                        hm_keep(strings, code->file), code->address, code->line};
}
