#include "dwarf/debug_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "layout/record.h"
#include "layout/statics.h"

#define DEBUG_ROOT "/usr/lib/debug"

static Elf_Scn *find_section(HmElfFile *file, const char *name, GElf_Shdr *header)
{
    size_t names = 0;
    elf_getshdrstrndx(file->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(file->elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

uint64_t hm_dwarf_size(HmElfFile *file)
{
    GElf_Shdr header;
    GElf_Chdr compressed;
    Elf_Scn *section =
        find_section(file, ".debug_info", &header) ?: find_section(file, ".zdebug_info", &header);
    if (!section)
        return 0;
    return header.sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &compressed) ? compressed.ch_size
                                                                                  : header.sh_size;
}

/* The CRC-32 of zlib and of .gnu_debuglink. */
static uint32_t checksum(int fd)
{
    uint32_t table[256], sum = UINT32_MAX;
    for (uint32_t i = 0; i < G_N_ELEMENTS(table); i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
    }
    uint8_t bytes[1 << 16];
    for (ssize_t at = 0, got; (got = pread(fd, bytes, sizeof bytes, at)) > 0; at += got)
        for (ssize_t i = 0; i < got; i++)
            sum = sum >> 8 ^ table[(sum ^ bytes[i]) & 0xff];
    return ~sum;
}

static HmElfFile *open_if_it_matches(const char *path, const char *build_id, uint32_t sum)
{
    g_autoptr(HmElfFile) file =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? hm_elf_file_open(path, NULL) : NULL;
    if (!file || !hm_dwarf_size(file))
        return NULL;
    g_autofree char *own_id = hm_elf_build_id(file);
    bool matches = build_id ? g_strcmp0(own_id, build_id) == 0 : checksum(file->fd) == sum;
    return matches ? g_steal_pointer(&file) : NULL;
}

static HmElfFile *follow_link(HmElfFile *file, const char *build_id)
{
    GElf_Shdr header;
    Elf_Scn *section = find_section(file, ".gnu_debuglink", &header);
    const Elf_Data *link = section ? elf_getdata(section, NULL) : NULL;
    /* Where it was found, which may not be where its name says. */
    g_autofree char *descriptor = g_strdup_printf("/proc/self/fd/%d", file->fd);
    g_autofree char *path = realpath(descriptor, NULL) ?: realpath(file->name, NULL);
    if (!path || !link || link->d_size <= sizeof(uint32_t) || !memchr(link->d_buf, 0, link->d_size))
        return NULL;
    uint32_t sum = hm_load_integer((const uint8_t *)link->d_buf + link->d_size - sizeof sum, sizeof sum,
                                   file->header.e_ident[EI_DATA] == ELFDATA2MSB);
    g_autofree char *folder = g_path_get_dirname(path);
    const char *const places[][2] = {{folder, "."}, {folder, ".debug"}, {DEBUG_ROOT, folder}};
    HmElfFile *found = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(places) && !found; i++) {
        g_autofree char *candidate = g_build_filename(places[i][0], places[i][1], link->d_buf, NULL);
        found = open_if_it_matches(candidate, build_id, sum);
    }
    return found;
}

HmElfFile *hm_debug_file_open(HmElfFile *file)
{
    g_autofree char *id = hm_elf_build_id(file);
    g_autofree char *path = id ? g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2) : NULL;
    return (path ? open_if_it_matches(path, id, 0) : NULL) ?: follow_link(file, id);
}
