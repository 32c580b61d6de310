/* An open ELF file. It is read, never mapped, so a file that shrinks meanwhile gives errors and no SIGBUS. */
#pragma once

#include <gelf.h>
#include <glib.h>

typedef struct {
    char *name; /* for messages */
    int fd;
    Elf *elf;
    GElf_Ehdr header;
} HmElfFile;

HmElfFile *hm_elf_file_open(const char *path, GError **error);

/* Opens `path`, but speaks of it as `name`: a path through /proc means nothing to the user. */
HmElfFile *hm_elf_file_open_as(const char *path, const char *name, GError **error);

void hm_elf_file_free(HmElfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmElfFile, hm_elf_file_free)

/* The first section whose name ends so, or NULL. */
Elf_Scn *hm_elf_file_section(const HmElfFile *file, const char *suffix, GElf_Shdr *header);
