#include "elf/symbols.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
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

typedef struct {
    GString *text;
    jmp_buf too_long;
} Spelling;

/* A mangled name can refer to its own parts, so that each few bytes double what it spells. */
static void spell(const char *piece, size_t length, void *context)
{
    enum {
        LONGEST_SPELLING = 64 << 10
    };
    Spelling *spelling = context;
    g_string_append_len(spelling->text, piece, length);
    if (spelling->text->len > LONGEST_SPELLING)
        longjmp(spelling->too_long, 1);
}

/* Rust comes first, since its older names are valid C++ too. */
static bool spell_out(const char *name, Spelling *spelling)
{
    if (setjmp(spelling->too_long))
        return false;
    if (rust_demangle_callback(name, DMGL_ANSI, spell, spelling))
        return true;
    g_string_truncate(spelling->text, 0);
    return cplus_demangle_v3_callback(name, DMGL_ANSI, spell, spelling);
}

char *hm_demangle(const char *name)
{
    Spelling spelling = {.text = g_string_new(NULL)};
    if (!spell_out(name, &spelling))
        g_string_assign(spelling.text, name);
    return g_string_free(spelling.text, FALSE);
}
