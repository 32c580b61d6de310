#include "dwarf/debug_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "elf/lookup.h"
#include "elf/vetting.h"
#include "layout/record.h"

#define DEBUG_ROOT "/usr/lib/debug"

static Elf_Scn *find_section(HmElfFile *file, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (g_str_equal(hm_elf_section_name(file, section, header), name) && header->sh_type != SHT_NOBITS)
            return section;
    return NULL;
}

uint64_t hm_dwarf_size(HmElfFile *file)
{
    GElf_Shdr header;
    GElf_Chdr compressed;
    Elf_Scn *section =
        find_section(file, ".debug_info", &header) ?: find_section(file, ".zdebug_info", &header);
    if (!section || !hm_elf_file_dwarf_is_safe(file))
        return 0;
    return header.sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &compressed) ? compressed.ch_size
                                                                                  : header.sh_size;
}

/* As .gnu_debuglink has it. */
static uint32_t checksum(const HmElfFile *file)
{
    uint32_t sum = 0;
    uint8_t bytes[1 << 16];
    for (ssize_t at = 0, got;
         at < file->status.st_size && (got = pread(file->fd, bytes, sizeof bytes, at)) > 0; at += got)
        sum = crc32(sum, bytes, got);
    return sum;
}

/* What a foreign binary names is sought without links, and must be no secret to the binary's owner. */
static HmElfFile *open_for(const HmElfFile *binary, const char *root, const char *path)
{
    g_autoptr(HmFound) found = hm_find_file(binary->is_foreign ? root ?: "/" : NULL, path);
    return found && (!binary->is_foreign || hm_found_is_open_to(found, binary->status.st_uid))
               ? hm_found_open(found, path, root, NULL)
               : NULL;
}

/* Takes `candidate`. */
static HmElfFile *keep_if_it_matches(HmElfFile *candidate, const char *build_id, uint32_t sum)
{
    g_autoptr(HmElfFile) file = candidate;
    if (!file || !hm_dwarf_size(file))
        return NULL;
    g_autofree char *own_id = hm_elf_build_id(file);
    bool matches =
        build_id ? g_strcmp0(own_id, build_id) == 0
                 : (uint64_t)file->status.st_size <= hm_elf_file_read_limit(file) && checksum(file) == sum;
    return matches ? g_steal_pointer(&file) : NULL;
}

static HmElfFile *follow_link(HmElfFile *file, const char *build_id)
{
    GElf_Shdr header;
    Elf_Scn *section =
        hm_elf_file_was_overwritten(file) ? NULL : find_section(file, ".gnu_debuglink", &header);
    const Elf_Data *link = section ? elf_getdata(section, NULL) : NULL;
    /* Where it was found, which may not be where its name says. */
    g_autofree char *descriptor = g_strdup_printf("/proc/self/fd/%d", file->fd);
    g_autofree char *path =
        file->is_foreign ? g_strdup(file->name) : realpath(descriptor, NULL) ?: realpath(file->name, NULL);
    if (!path || !link || link->d_size <= sizeof(uint32_t) || !memchr(link->d_buf, 0, link->d_size))
        return NULL;
    uint32_t sum = hm_load_integer((const uint8_t *)link->d_buf + link->d_size - sizeof sum, sizeof sum,
                                   file->header.e_ident[EI_DATA] == ELFDATA2MSB);
    g_autofree char *folder = g_path_get_dirname(path);
    const char *const places[][2] = {{folder, "."}, {folder, ".debug"}, {DEBUG_ROOT, folder}};
    HmElfFile *found = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(places) && !found; i++) {
        g_autofree char *candidate = g_build_filename(places[i][0], places[i][1], link->d_buf, NULL);
        found = keep_if_it_matches(open_for(file, file->root, candidate), build_id, sum);
    }
    return found;
}

static HmElfFile *find_by_id(const HmElfFile *file, const char *id)
{
    g_autofree char *path = g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);
    /* This folder is the administrator's, so its links can be followed for anybody. */
    g_autoptr(HmFound) ours = hm_find_file(NULL, path);
    return keep_if_it_matches(ours         ? hm_found_open(ours, path, NULL, NULL)
                              : file->root ? open_for(file, file->root, path)
                                           : NULL,
                              id, 0);
}

HmElfFile *hm_debug_file_open(HmElfFile *file)
{
    g_autofree char *id = hm_elf_build_id(file);
    return (id ? find_by_id(file, id) : NULL) ?: follow_link(file, id);
}
