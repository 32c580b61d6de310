/* Finding a binary's DWARF on this machine. Nothing is fetched from a server. */
#pragma once

#include <stdint.h>

#include "elf/elf_file.h"

/* The bytes of type and variable descriptions in the file itself, once decompressed. 0 if they are not safe
 * to read. */
uint64_t hm_dwarf_size(HmElfFile *file);

/* The file that its build id or .gnu_debuglink leads to, or NULL. One from another build is passed over. */
HmElfFile *hm_debug_file_open(HmElfFile *file);
