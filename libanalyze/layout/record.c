#include "layout/record.h"

#include <string.h>

#include "base/error.h"
#include "layout/build.h"

enum {
    HEADER_SIZE = 16,
    RECORD_ALIGNMENT = 8,
    ADDRESS_SLOT_SIZE = 8
};

typedef struct {
    HmTableKind kind;
    uint8_t numbers, strings;
} Needs;

static const Needs needs_by_kind[] = {
    {HM_TABLE_TYPE, 2, 1},       {HM_TABLE_BARE_FIELD, 2, 2}, {HM_TABLE_TYPED_FIELD, 8, 3},
    {HM_TABLE_FLEX_FIELD, 8, 3}, {HM_TABLE_BITS_SET, 2, 2},   {HM_TABLE_BITS_CLEAR, 2, 2},
    {HM_TABLE_GLOBAL, 7, 3},     {HM_TABLE_POINTER, 4, 4},    {HM_TABLE_NAME, 2, 2},
};

uint64_t hm_load_integer(const uint8_t *bytes, size_t size, bool big_endian)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value;
}

static const Needs *find_needs(uint8_t kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(needs_by_kind); i++)
        if (needs_by_kind[i].kind == kind)
            return &needs_by_kind[i];
    return NULL;
}

/* `record->address_place` comes in as the place of the record itself. */
static bool decode(const uint8_t *bytes, size_t size, bool big_endian, const Needs *needs,
                   HmTableRecord *record)
{
    uint8_t number_count = bytes[6];
    uint64_t text_start = HEADER_SIZE + 8 * number_count;
    uint64_t text_end = text_start + hm_load_integer(bytes + 12, 4, big_endian);
    if (number_count < needs->numbers || text_end > size)
        return false;

    record->kind = needs->kind;
    for (size_t i = 0; i < needs->numbers; i++)
        record->numbers[i] = hm_load_integer(bytes + HEADER_SIZE + 8 * i, 8, big_endian);
    for (size_t i = 0, at = text_start; i < needs->strings; i++) {
        const uint8_t *end = memchr(bytes + at, 0, text_end - at);
        if (!end)
            return false;
        record->strings[i] = (const char *)bytes + at;
        at = end + 1 - bytes;
    }

    if (record->kind == HM_TABLE_BITS_SET || record->kind == HM_TABLE_BITS_CLEAR) {
        if (record->numbers[0] > size || record->numbers[1] > size - record->numbers[0])
            return false;
        record->instance = bytes + record->numbers[0];
    } else if (record->kind == HM_TABLE_GLOBAL || record->kind == HM_TABLE_POINTER) {
        record->pointer_size = bytes[7];
        if ((record->pointer_size != 4 && record->pointer_size != 8) || size - text_end < ADDRESS_SLOT_SIZE)
            return false;
        record->address_place += size - ADDRESS_SLOT_SIZE;
        record->stored_address =
            hm_load_integer(bytes + size - ADDRESS_SLOT_SIZE, record->pointer_size, big_endian);
    }
    return true;
}

static bool fail_damaged(const HmElfFile *file, const char *section, size_t offset, GError **error)
{
    return hm_fail(error, HM_ERROR_INVALID, "%s has a damaged layout table at byte %zu of %s", file->name,
                   offset, section);
}

static bool read_section(HmElfFile *file, Elf_Scn *section, const GElf_Shdr *header, const char *name,
                         GArray *records, GError **error)
{
    static const uint8_t padding[RECORD_ALIGNMENT];
    bool big_endian = file->header.e_ident[EI_DATA] == ELFDATA2MSB;
    const Elf_Data *data = elf_rawdata(section, NULL);
    if (!data || !data->d_buf)
        return fail_damaged(file, name, 0, error);

    for (size_t at = 0; at < data->d_size;) {
        const uint8_t *bytes = (const uint8_t *)data->d_buf + at;
        size_t left = data->d_size - at;
        if (memcmp(bytes, padding, MIN(left, sizeof(padding))) == 0) {
            at += sizeof(padding);
            continue;
        }
        if (left < HEADER_SIZE || memcmp(bytes, "HMAP", 4) != 0)
            return fail_damaged(file, name, at, error);
        if (bytes[4] != HM_TABLES_VERSION)
            return hm_fail(error, HM_ERROR_UNSUPPORTED,
                           "%s has layout tables of version %u, and this hitmap reads version %d", file->name,
                           bytes[4], HM_TABLES_VERSION);

        size_t size = hm_load_integer(bytes + 8, 4, big_endian);
        const Needs *needs = find_needs(bytes[5]);
        HmTableRecord record = {
            .section = elf_ndxscn(section),
            .address_place = (file->header.e_type == ET_REL ? 0 : header->sh_addr) + at,
        };
        if (size < HEADER_SIZE || size > left || (needs && !decode(bytes, size, big_endian, needs, &record)))
            return fail_damaged(file, name, at, error);
        if (needs)
            g_array_append_val(records, record);
        at += (size + RECORD_ALIGNMENT - 1) / RECORD_ALIGNMENT * RECORD_ALIGNMENT;
    }
    return true;
}

GArray *hm_table_records_read(HmElfFile *file, GError **error)
{
    g_autoptr(GArray) records = g_array_new(FALSE, FALSE, sizeof(HmTableRecord));
    uint64_t room = (uint64_t)HM_MOST_TABLE_MIB << 20;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        const char *name = hm_elf_section_name(file, section, &header);
        if (!g_str_equal(name, "hitmap_tables") && !g_str_equal(name, "hitmap_data"))
            continue;
        /* A separate debug file lists the sections without their contents. */
        if (header.sh_type == SHT_NOBITS || header.sh_size == 0)
            continue;
        if (header.sh_size > room) {
            hm_fail(error, HM_ERROR_UNSUPPORTED,
                    "%s has more than %d MiB of layout tables, which is past hitmap's limit", file->name,
                    HM_MOST_TABLE_MIB);
            return NULL;
        }
        room -= header.sh_size;
        if (!read_section(file, section, &header, name, records, error))
            return NULL;
    }
    return g_steal_pointer(&records);
}

bool hm_elf_has_section_prefix(HmElfFile *file, const char *prefix)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (g_str_has_prefix(hm_elf_section_name(file, section, &header), prefix))
            return true;
    }
    return false;
}
