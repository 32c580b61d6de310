#include "layout/address.h"

typedef struct {
    uint64_t section, address;
} Place;

static guint hash_place(const void *key)
{
    const Place *place = key;
    return (guint)(place->address ^ place->address >> 32) * 31 + (guint)place->section;
}

static gboolean places_equal(const void *left, const void *right)
{
    const Place *a = left, *b = right;
    return a->section == b->section && a->address == b->address;
}

static GHashTable *place_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(hash_place, places_equal, g_free, free_value);
}

static void insert_at(GHashTable *table, Place place, void *value)
{
    g_hash_table_insert(table, g_memdup2(&place, sizeof(place)), value);
}

/* Returns the symbol's name, or NULL if there is no such symbol. */
static const char *get_symbol(Elf *elf, size_t table, int index, GElf_Sym *symbol)
{
    Elf_Scn *section = elf_getscn(elf, table);
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || !gelf_getsym(elf_getdata(section, NULL), index, symbol))
        return NULL;
    const char *name = elf_strptr(elf, header.sh_link, symbol->st_name);
    return name ? name : "";
}

/* An address that is relocated at all has the one absolute or relative type that fits a pointer, so the
 * architecture's own numbers for them are not needed. */
static void relocate(HmElfFile *file, size_t symbol_table, const GElf_Rela *relocation, HmTableTarget *target)
{
    target->address = relocation->r_addend;
    target->is_defined = true;
    if (GELF_R_SYM(relocation->r_info) == STN_UNDEF)
        return;

    GElf_Sym symbol;
    const char *name = get_symbol(file->elf, symbol_table, (int)GELF_R_SYM(relocation->r_info), &symbol);
    target->is_defined = name && symbol.st_shndx != SHN_UNDEF;
    if (!name)
        return;
    target->address += symbol.st_value;
    target->section = file->header.e_type == ET_REL ? symbol.st_shndx : 0;
    if (GELF_ST_TYPE(symbol.st_info) != STT_SECTION && GELF_ST_BIND(symbol.st_info) != STB_LOCAL && *name) {
        target->by_symbol = true;
        target->symbol = name;
        target->symbol_size = relocation->r_addend == 0 ? symbol.st_size : 0;
    }
}

static bool get_relocation(Elf_Data *data, bool has_addend, int index, GElf_Rela *out)
{
    if (has_addend)
        return gelf_getrela(data, index, out);
    GElf_Rel plain;
    if (!gelf_getrel(data, index, &plain))
        return false;
    *out = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
    return true;
}

/* Packed relative relocations (RELR) need no reading: they leave the link-time address in place. */
static void apply_relocations(HmElfFile *file, GArray *targets)
{
    bool is_object = file->header.e_type == ET_REL;
    g_autoptr(GHashTable) by_place = place_table_new(NULL);
    for (guint i = 0; i < targets->len; i++) {
        HmTableTarget *target = &g_array_index(targets, HmTableTarget, i);
        insert_at(by_place, (Place){is_object ? target->record->section : 0, target->record->address_place},
                  target);
    }

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
            continue;
        /* --emit-relocs keeps relocations that the linker has already applied. */
        if (!is_object && !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela relocation;
        for (int i = 0; get_relocation(data, header.sh_type == SHT_RELA, i, &relocation); i++) {
            Place place = {is_object ? header.sh_info : 0, relocation.r_offset};
            HmTableTarget *target = g_hash_table_lookup(by_place, &place);
            if (!target || GELF_R_TYPE(relocation.r_info) == 0)
                continue;
            if (header.sh_type == SHT_REL)
                relocation.r_addend = (int64_t)target->record->stored_address;
            relocate(file, header.sh_link, &relocation, target);
        }
    }
}

/* The symbol table gives what the source's spelling cannot: a mangled name, and the size. */
static void find_symbols(HmElfFile *file, GArray *targets)
{
    g_autoptr(GHashTable) by_place = place_table_new((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < targets->len; i++) {
        HmTableTarget *target = &g_array_index(targets, HmTableTarget, i);
        Place place = {target->section, target->address};
        if (!target->is_defined || target->symbol)
            continue;
        if (!g_hash_table_contains(by_place, &place))
            insert_at(by_place, place, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_place, &place), target);
    }

    for (HmElfSymbolCursor at = {0}; hm_elf_next_symbol(file, &at);) {
        if (GELF_ST_TYPE(at.symbol.st_info) != STT_OBJECT || at.symbol.st_size == 0)
            continue;
        Place place = {file->header.e_type == ET_REL ? at.symbol.st_shndx : 0, at.symbol.st_value};
        const GPtrArray *here = g_hash_table_lookup(by_place, &place);
        for (guint j = 0; here && j < here->len; j++) {
            HmTableTarget *target = here->pdata[j];
            target->symbol = hm_elf_symbol_name(file, &at);
            target->symbol_size = at.symbol.st_size;
        }
        g_hash_table_remove(by_place, &place);
    }
}

void hm_table_targets_resolve(HmElfFile *file, GArray *targets)
{
    if (targets->len == 0)
        return;
    for (guint i = 0; i < targets->len; i++) {
        HmTableTarget *target = &g_array_index(targets, HmTableTarget, i);
        target->address = target->record->stored_address;
        target->is_defined = target->address != 0;
    }
    apply_relocations(file, targets);
    find_symbols(file, targets);
}
