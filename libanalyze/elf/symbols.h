/* The functions or the data objects of one binary, by link-time address and by name. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t address, size;
    const char *name;
} HmSymbol;

typedef struct HmSymbols HmSymbols;

HmSymbols *hm_symbols_new(void);
void hm_symbols_free(HmSymbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmSymbols, hm_symbols_free)

/* Copies the name. Pointers to symbols last until the next addition. */
void hm_symbols_add(HmSymbols *symbols, const char *name, uint64_t address, uint64_t size);

/* The symbol whose extent holds `address`. In a stripped file the one before it is usually another's. */
const HmSymbol *hm_symbols_at(HmSymbols *symbols, uint64_t address);
const HmSymbol *hm_symbols_named(HmSymbols *symbols, const char *name);

size_t hm_symbols_count(const HmSymbols *symbols);
const HmSymbol *hm_symbols_get(const HmSymbols *symbols, size_t index);

/* A C++ or Rust name as its source spells it, without parameters. Other names are copied. */
char *hm_demangle(const char *name);
