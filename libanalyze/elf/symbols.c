#include "elf/symbols.h"

#include <libiberty/demangle.h>
#include <stdbool.h>
#include <string.h>

#include "base/order.h"

struct HmSymbols {
    GArray *items; /* HmSymbol */
    GStringChunk *names;
    bool sorted;
    GHashTable *by_name; /* made on first use */
};

HmSymbols *hm_symbols_new(void)
{
    HmSymbols *symbols = g_new0(HmSymbols, 1);
    symbols->items = g_array_new(FALSE, FALSE, sizeof(HmSymbol));
    symbols->names = g_string_chunk_new(4096);
    return symbols;
}

void hm_symbols_free(HmSymbols *symbols)
{
    if (!symbols)
        return;
    g_array_unref(symbols->items);
    g_string_chunk_free(symbols->names);
    g_clear_pointer(&symbols->by_name, g_hash_table_unref);
    g_free(symbols);
}

void hm_symbols_add(HmSymbols *symbols, const char *name, uint64_t address, uint64_t size)
{
    HmSymbol symbol = {address, size, g_string_chunk_insert(symbols->names, name)};
    g_array_append_val(symbols->items, symbol);
    symbols->sorted = false;
    g_clear_pointer(&symbols->by_name, g_hash_table_unref);
}

/* Of aliases the last one is found, so the public name sorts last: free, not __free or cfree. */
static int compare_symbols(const void *left, const void *right)
{
    const HmSymbol *a = left, *b = right;
    return HM_ASCENDING(a->address, b->address)
               ?: HM_ASCENDING(a->size, b->size)
               ?: HM_DESCENDING(strspn(a->name, "_"), strspn(b->name, "_"))
               ?: HM_DESCENDING(strlen(a->name), strlen(b->name))
 ?: strcmp(b->name, a->name);
}

static void sort(HmSymbols *symbols)
{
    if (!symbols->sorted)
        g_array_sort(symbols->items, compare_symbols);
    symbols->sorted = true;
}

const HmSymbol *hm_symbols_at(HmSymbols *symbols, uint64_t address)
{
    sort(symbols);
    const HmSymbol *symbol = hm_last_starting_by(symbols->items, address);
    return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

const HmSymbol *hm_symbols_named(HmSymbols *symbols, const char *name)
{
    if (!symbols->by_name) {
        sort(symbols);
        symbols->by_name = g_hash_table_new(g_str_hash, g_str_equal);
        for (size_t i = 0; i < symbols->items->len; i++) {
            HmSymbol *symbol = &g_array_index(symbols->items, HmSymbol, i);
            g_hash_table_insert(symbols->by_name, (char *)symbol->name, symbol);
        }
    }
    return g_hash_table_lookup(symbols->by_name, name);
}

size_t hm_symbols_count(const HmSymbols *symbols)
{
    return symbols->items->len;
}

const HmSymbol *hm_symbols_get(const HmSymbols *symbols, size_t index)
{
    return &g_array_index(symbols->items, HmSymbol, index);
}

char *hm_demangle(const char *name)
{
    return cplus_demangle(name, DMGL_AUTO | DMGL_ANSI) ?: g_strdup(name);
}
