#include "layout/statics.h"

#include <string.h>

#include "base/order.h"
#include "base/text.h"

HmStatics *hm_statics_new(const char *name)
{
    HmStatics *statics = g_new(HmStatics, 1);
    *statics = (HmStatics){.is_linked = true,
                           .sections = g_ptr_array_new_with_free_func(g_free),
                           .symbols = g_array_new(FALSE, FALSE, sizeof(HmStatic)),
                           .strings = g_string_chunk_new(1024)};
    statics->name = hm_keep(statics->strings, name);
    return statics;
}

void hm_statics_free(HmStatics *statics)
{
    if (!statics)
        return;
    g_ptr_array_unref(statics->sections);
    g_array_unref(statics->symbols);
    g_string_chunk_free(statics->strings);
    g_free(statics);
}

static HmSection *add_section(HmStatics *statics, HmSection section)
{
    section.name = hm_keep(statics->strings, section.name ?: "");
    section.align = section.align & -section.align ?: 1;
    g_ptr_array_add(statics->sections, g_memdup2(&section, sizeof section));
    return statics->sections->pdata[statics->sections->len - 1];
}

/* HmSections by their ELF index, with NULL for those that hold no static objects. */
static GPtrArray *read_sections(HmStatics *statics, Elf *elf)
{
    GPtrArray *by_index = g_ptr_array_new();
    g_ptr_array_add(by_index, NULL);
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        HmSection *added = NULL;
        if (gelf_getshdr(section, &header) && (header.sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC)
            added = add_section(statics, (HmSection){elf_strptr(elf, names, header.sh_name),
                                                     statics->is_linked ? header.sh_addr : 0, header.sh_size,
                                                     header.sh_addralign, header.sh_flags & SHF_WRITE});
        g_ptr_array_add(by_index, added);
    }
    return by_index;
}

static void read_symbols(HmStatics *statics, Elf *elf, Elf_Scn *table, const GElf_Shdr *header,
                         const GPtrArray *sections)
{
    int extension = elf_scnshndx(table);
    Elf_Data *data = elf_getdata(table, NULL);
    Elf_Data *indices = extension > 0 ? elf_getdata(elf_getscn(elf, extension), NULL) : NULL;
    GElf_Sym symbol;
    Elf32_Word large_index = 0;
    /* strip -x keeps the files' names and drops their locals, which a linked file has from its start-up code.
     */
    bool names_files = false, has_locals = !statics->is_linked;
    for (int i = 0; gelf_getsymshndx(data, indices, i, &symbol, &large_index); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        names_files |= type == STT_FILE;
        has_locals |= GELF_ST_BIND(symbol.st_info) == STB_LOCAL && (type == STT_OBJECT || type == STT_FUNC);
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        if (symbol.st_shndx != SHN_UNDEF)
            statics->language = MAX(statics->language, type == STT_FILE ? hm_language_of_file(name)
                                                                        : hm_language_of_symbol(name));
        if ((type != STT_OBJECT && type != STT_COMMON && type != STT_NOTYPE) || !symbol.st_size || !name)
            continue;
        HmStatic found = {.address = symbol.st_value,
                          .size = symbol.st_size,
                          .is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
                          .is_exported = header->sh_type == SHT_DYNSYM};
        size_t index = symbol.st_shndx == SHN_XINDEX     ? large_index
                       : symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx
                                                         : 0;
        if (symbol.st_shndx == SHN_COMMON) {
            found.section =
                add_section(statics, (HmSection){"COMMON", 0, symbol.st_size, symbol.st_value, true});
            found.address = 0;
        } else if (index < sections->len) {
            found.section = sections->pdata[index];
        }
        found.name = g_string_chunk_insert_len(statics->strings, name, strcspn(name, "@"));
        if (found.section)
            g_array_append_val(statics->symbols, found);
    }
    statics->has_all_symbols |= names_files && has_locals;
}

static int compare_symbols(const void *left, const void *right)
{
    const HmStatic *a = left, *b = right;
    return HM_ASCENDING(a->address, b->address) ?: HM_DESCENDING(a->is_exported, b->is_exported) ?: strcmp(a->name, b->name);
}

HmStatics *hm_statics_read(HmElfFile *file)
{
    HmStatics *statics = hm_statics_new(file->name);
    g_autofree char *build_id = hm_elf_build_id(file);
    statics->is_linked = file->header.e_type != ET_REL;
    statics->build_id = statics->is_linked ? hm_keep(statics->strings, build_id) : NULL;
    g_autoptr(GPtrArray) sections = read_sections(statics, file->elf);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            read_symbols(statics, file->elf, section, &header, sections);
    }
    g_array_sort(statics->symbols, compare_symbols);
    return statics;
}

const HmSection *hm_statics_section_at(const HmStatics *statics, uint64_t address)
{
    for (guint i = 0; i < statics->sections->len; i++) {
        const HmSection *section = statics->sections->pdata[i];
        if (address - section->address < section->size)
            return section;
    }
    return NULL;
}

const HmStatic *hm_statics_starting_at(const HmStatics *statics, uint64_t address)
{
    const HmStatic *symbols = (const HmStatic *)statics->symbols->data;
    guint low = 0;
    for (guint high = statics->symbols->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (symbols[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < statics->symbols->len && symbols[low].address == address ? &symbols[low] : NULL;
}
