/* What the address in a binding's record refers to, once relocations are taken into account. */
#pragma once

#include "layout/record.h"

typedef struct {
    const HmTableRecord *record;

    bool is_defined; /* in this file */
    bool by_symbol;  /* a linker, static or dynamic, has yet to look the symbol up */
    size_t section;  /* in an object file, where `address` is an offset into it; else 0 */
    uint64_t address;
    const char *symbol; /* NULL when neither a relocation nor a symbol table names it */
    uint64_t symbol_size;
} HmTableTarget;

/* Takes an array of HmTableTarget that have only `record` set, and fills in the rest. */
void hm_table_targets_resolve(HmElfFile *file, GArray *targets);
