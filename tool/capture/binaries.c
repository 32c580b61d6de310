#include "capture/binaries.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/procfs.h"

typedef struct {
    uint32_t id;
    struct timespec modified;
} KnownFile;

struct HmBinaries {
    HmJournal *journal;
    GPtrArray *images; /* by id, less one */
    HmMap *files; /* device and inode to KnownFile. The image keeps it open, so the inode is not reused. */
};

HmBinaries *hm_binaries_new(HmJournal *journal)
{
    HmBinaries *binaries = g_new(HmBinaries, 1);
    *binaries = (HmBinaries){journal, g_ptr_array_new_with_free_func((GDestroyNotify)hm_image_free),
                             hm_map_new(sizeof(KnownFile), NULL)};
    return binaries;
}

void hm_binaries_free(HmBinaries *binaries)
{
    g_ptr_array_unref(binaries->images);
    hm_map_free(binaries->files);
    g_free(binaries);
}

uint32_t hm_binaries_count(const HmBinaries *binaries)
{
    return binaries->images->len;
}

HmImage *hm_binaries_image(const HmBinaries *binaries, uint32_t id)
{
    return binaries->images->pdata[id - 1];
}

static bool holds_mapped_code(int fd, uint32_t pid, const HmMappingEvent *mapping)
{
    enum {
        COMPARED = 64 << 10
    };
    g_autofree char *in_file = g_malloc(COMPARED), *in_memory = g_malloc(COMPARED);
    ssize_t size = pread(fd, in_file, MIN(COMPARED, mapping->size), mapping->offset);
    return size > 0 && hm_proc_read(pid, mapping->start, in_memory, size) == size &&
           memcmp(in_file, in_memory, size) == 0;
}

static HmElfFile *open_mapped_file(uint32_t pid, const HmMappingEvent *mapping)
{
    /* The process's own view; ours, once it has exited; then the ways to a file that has been deleted. */
    char *paths[] = {
        g_strdup_printf("/proc/%u/root%s", pid, mapping->path),
        g_strdup(mapping->path),
        g_strdup_printf("/proc/%u/exe", pid),
        g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
                        mapping->start + mapping->size),
    };
    HmElfFile *file = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        struct stat status;
        /* Checked before it is opened, since opening a device can have effects. */
        if (!file && stat(paths[i], &status) == 0 && S_ISREG(status.st_mode)) {
            file = hm_elf_file_open_as(paths[i], mapping->path, NULL);
            /* Overlay file systems can give one file two inode numbers. */
            if (file && status.st_ino != mapping->inode && !holds_mapped_code(file->fd, pid, mapping))
                g_clear_pointer(&file, hm_elf_file_free);
        }
        g_free(paths[i]);
    }
    return file;
}

static void record_binary(HmJournal *journal, uint32_t id, const HmImage *image)
{
    hm_journal_add(journal,
                   &(HmEvent){.kind = HM_EVENT_BINARY,
                              .binary = {id, image->file->name, image->build_id, image->start, image->end}});
    for (size_t i = 0; i < hm_symbols_count(image->objects); i++) {
        const HmSymbol *symbol = hm_symbols_get(image->objects, i);
        hm_journal_add(journal, &(HmEvent){.kind = HM_EVENT_SYMBOL,
                                           .symbol = {id, symbol->name, symbol->address, symbol->size}});
    }

    g_autoptr(GError) error = NULL;
    g_autoptr(HmLayout) tables = hm_layout_read(image->file, &error);
    if (!tables) {
        hm_journal_note(journal, "Some tables were left out: %s.", error->message);
    } else if (!hm_layout_is_empty(tables)) {
        g_autofree char *json = hm_layout_to_json(tables);
        hm_journal_add(journal, &(HmEvent){.kind = HM_EVENT_TABLES, .tables = {id, json}});
    }
}

static struct timespec modification_time(const HmImage *image)
{
    struct stat status = {0};
    fstat(image->file->fd, &status);
    return status.st_mtim;
}

static bool was_rewritten(const HmBinaries *binaries, const KnownFile *known)
{
    struct timespec now = modification_time(hm_binaries_image(binaries, known->id));
    return now.tv_sec != known->modified.tv_sec || now.tv_nsec != known->modified.tv_nsec;
}

void hm_binaries_identify(HmBinaries *binaries, uint32_t pid, HmMappingEvent *mapping)
{
    if (!(mapping->flags & HM_MAPPING_EXECUTABLE) || !mapping->inode)
        return;
    KnownFile *known = hm_map_get(binaries->files, (HmKey){mapping->device, mapping->inode});
    if (!known->id || was_rewritten(binaries, known)) {
        HmElfFile *file = open_mapped_file(pid, mapping);
        if (!file)
            return;
        HmImage *image = hm_image_new(file);
        g_ptr_array_add(binaries->images, image);
        *known = (KnownFile){binaries->images->len, modification_time(image)};
        record_binary(binaries->journal, known->id, image);
    }

    uint64_t linked;
    if (hm_image_mapped_address(hm_binaries_image(binaries, known->id), mapping->offset, mapping->size,
                                &linked)) {
        mapping->binary = known->id;
        mapping->bias = mapping->start - linked;
    }
}
