/* Where the static objects of one ELF file lie, and how far a linker may still move them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "elf/elf_file.h"
#include "elf/language.h"

/* In an object file each section, and each common symbol, starts at address 0 and is placed on its own. */
typedef struct {
    const char *name;
    uint64_t address, size, align;
    bool is_writable;
} HmSection;

typedef struct {
    const char *name;
    const HmSection *section;
    uint64_t address, size;
    bool is_local, is_exported;
} HmStatic;

typedef struct {
    const char *name;
    const char *build_id; /* hexadecimal, or NULL */
    bool is_linked;
    bool has_all_symbols; /* it was not stripped */
    HmLanguage language;  /* the strongest that its symbols show */
    GPtrArray *sections;  /* HmSection: those that are loaded */
    GArray *symbols;      /* HmStatic, by address and name */
    GStringChunk *strings;
} HmStatics;

/* A linked file of which nothing but the name is known. */
HmStatics *hm_statics_new(const char *name);
HmStatics *hm_statics_read(HmElfFile *file);
void hm_statics_free(HmStatics *statics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmStatics, hm_statics_free)

/* Both are for linked files, and give NULL if there is none. */
const HmSection *hm_statics_section_at(const HmStatics *statics, uint64_t address);
const HmStatic *hm_statics_starting_at(const HmStatics *statics, uint64_t address);
