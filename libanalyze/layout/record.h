/*
 * The records that <hitmap/layout.h> puts into a binary. Binaries outlive releases, so this never changes.
 *
 * Records lie in the sections hitmap_tables (read-only) and hitmap_data (writable), in any order. Each starts
 * at a multiple of 8 bytes, and zeros may lie between them. Integers have the ELF file's byte order.
 *
 *     offset  bytes
 *          0      4  "HMAP"
 *          4      1  the version, 1; a reader refuses any other
 *          5      1  the kind; a reader skips unknown kinds, and numbers and strings beyond those it needs
 *          6      1  N, how many numbers follow
 *          7      1  the size of a pointer
 *          8      4  the size of the record
 *         12      4  the size of the strings
 *         16  8 * N  the numbers, then the strings as the source spells them, each ended by a zero byte
 *
 *     kind  strings                                  numbers
 *     T     type                                     size, alignment
 *     F     type, field                              offset, size
 *     A     type, field, element type                offset, size, shape
 *     X     type, field, element type                offset, 0, shape
 *     B     type, field                              offset in the record and size of an instance that has
 *                                                    all of the field's bits set
 *     Z     type, field                              the same with them clear, in C++
 *     G     source file, variable, element type      size (0 if unknown), shape
 *     P     source file, path, element type, count   element size, element alignment, 1 for an array,
 *                                                    count (all ones if not constant)
 *     N     binding, name                            first index, count
 *
 * A shape is six numbers: the element's alignment, the number of dimensions, and four strides, outermost
 * first. Unused strides equal the element's size. The last 8 bytes of a G or P record start with the
 * variable's address, subject to relocation; for a path it is null.
 */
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
