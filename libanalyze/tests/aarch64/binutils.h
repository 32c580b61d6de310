/* GNU binutils for aarch64, which any host can have. */
#pragma once

#include "elf/elf_file.h"
#include "isa/isa.h"

#define BINUTILS "aarch64-linux-gnu-"

/* Ends the program as a skipped test if they are missing. */
void require_binutils(void);

/* Runs a command, which must succeed, and returns its output. */
char *output_of(const char *const *command);

/* A shared library. Semicolons end the statements. */
HmElfFile *assemble_library(const char *source);

typedef struct {
    uint8_t bytes[HM_CODE_BEFORE];
    size_t size, stop;
} Assembled;

/* A bar in place of a semicolon marks the stop. */
Assembled assemble(const char *source);
