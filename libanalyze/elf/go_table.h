/*
 * The table of functions that Go's runtime keeps for itself, from Go 1.18 on. Go writes no .eh_frame, but
 * this says where functions begin, what they are called and how large their frames are, and stripping leaves
 * it.
 */
#pragma once

#include <stdbool.h>

#include "elf/elf_file.h"
#include "elf/symbols.h"

typedef struct HmGoTable HmGoTable;

/* Reads only section names. */
bool hm_is_go_program(const HmElfFile *file);

/* NULL when the file has none that can be read. Borrows `file`. */
HmGoTable *hm_go_table_open(const HmElfFile *file);
void hm_go_table_free(HmGoTable *table);

void hm_go_table_add_functions(const HmGoTable *table, HmSymbols *functions);

/* How far the return address lies above the stack pointer, at an instruction. */
bool hm_go_table_frame_size(const HmGoTable *table, uint64_t address, uint32_t *size);
