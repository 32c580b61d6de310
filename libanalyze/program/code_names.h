/* Names for code, as a report prints them. */
#pragma once

#include "program/catalog.h"

/* The demangled function; for one without a symbol, "postgres+0x3a1230", where it begins. */
const char *hm_name_function(const HmCode *code, GStringChunk *strings);

/* The same, allocated. */
char *hm_function_name(const HmCode *code);

/* Likewise, less what a compiler adds to its copies of a function: ".constprop.0". */
char *hm_source_function_name(const HmCode *code);

/* Strings that are not known are NULL. */
typedef struct {
    const char *function, *binary, *file;
    uint64_t address;
    uint32_t line;
} HmCodeName;

/* `code` may be NULL. */
HmCodeName hm_name_code(const HmCode *code, GStringChunk *strings);
