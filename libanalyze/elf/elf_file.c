#include "elf/elf_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

HmElfFile *hm_elf_file_open_as(const char *path, const char *name, GError **error)
{
    g_autoptr(HmElfFile) file = g_new0(HmElfFile, 1);
    file->name = g_strdup(name);
    /* O_NONBLOCK, since opening a FIFO would wait for a writer. */
    file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status) < 0) {
        hm_fail_errno(error, "cannot open %s", name);
        return NULL;
    }

    elf_version(EV_CURRENT);
    if (S_ISREG(status.st_mode))
        file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
    if (!file->elf || elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &file->header)) {
        hm_fail(error, HM_ERROR_INVALID, "%s is not an ELF file", name);
        return NULL;
    }
    return g_steal_pointer(&file);
}

HmElfFile *hm_elf_file_open(const char *path, GError **error)
{
    return hm_elf_file_open_as(path, path, error);
}

void hm_elf_file_free(HmElfFile *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->name);
    g_free(file);
}

Elf_Scn *hm_elf_file_section(const HmElfFile *file, const char *suffix, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *name =
            gelf_getshdr(section, header) ? elf_strptr(file->elf, names, header->sh_name) : NULL;
        if (name && g_str_has_suffix(name, suffix))
            return section;
    }
    return NULL;
}
