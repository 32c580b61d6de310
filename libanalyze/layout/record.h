/* The records that <hitmap/layout.h> puts into a section, in any word size and byte order. The format is in
 * docs/layout-tables.md. */
#pragma once

#include "layout/layout.h"

typedef enum {
    HM_TABLE_TYPE = 'T',
    HM_TABLE_BARE_FIELD = 'F',
    HM_TABLE_TYPED_FIELD = 'A',
    HM_TABLE_FLEX_FIELD = 'X',
    HM_TABLE_BITS_SET = 'B',
    HM_TABLE_BITS_CLEAR = 'Z',
    HM_TABLE_GLOBAL = 'G',
    HM_TABLE_POINTER = 'P',
    HM_TABLE_NAME = 'N',
} HmTableKind;

/* It has all the numbers and strings that its kind needs. Its pointers lead into the ELF file's data. */
typedef struct {
    HmTableKind kind;
    uint64_t numbers[8];
    const char *strings[4];
    const uint8_t *instance; /* bit-fields: numbers[1] bytes */

    /* Bindings. */
    uint8_t pointer_size;
    size_t section;
    uint64_t address_place;  /* where the address is stored, as a relocation would give it */
    uint64_t stored_address; /* before relocation */
} HmTableRecord;

/* An array of HmTableRecord. Kinds that this version does not know are left out. */
GArray *hm_table_records_read(HmElfFile *file, GError **error);

/* Whether the file has a section whose name starts so. */
bool hm_elf_has_section_prefix(HmElfFile *file, const char *prefix);

uint64_t hm_load_integer(const uint8_t *bytes, size_t size, bool big_endian);
