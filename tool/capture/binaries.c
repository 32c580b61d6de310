#include "capture/binaries.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/extraction.h"
#include "capture/procfs.h"

typedef struct {
    uint32_t id;
    struct timespec modified;
} KnownFile;

struct HmBinaries {
    HmJournal *journal;
    HmImages *images;
    HmMap *files; /* device and inode to KnownFile. The image keeps it open, so the inode is not reused. */
};

HmBinaries *hm_binaries_new(HmJournal *journal, HmImages *images)
{
    HmBinaries *binaries = g_new(HmBinaries, 1);
    *binaries = (HmBinaries){journal, images, hm_map_new(sizeof(KnownFile), NULL)};
    return binaries;
}

void hm_binaries_free(HmBinaries *binaries)
{
    hm_map_free(binaries->files);
    g_free(binaries);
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

static struct timespec modification_time(const HmImage *image)
{
    struct stat status = {0};
    fstat(image->file->fd, &status);
    return status.st_mtim;
}

static bool was_rewritten(const HmBinaries *binaries, const KnownFile *known)
{
    struct timespec now = modification_time(hm_images_get(binaries->images, known->id));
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
        g_autoptr(GError) problem = NULL;
        *known = (KnownFile){hm_images_add(binaries->images, image, &problem), modification_time(image)};
        if (problem)
            hm_journal_note(binaries->journal, "Some tables were left out: %s.", problem->message);
        hm_extraction_add_binary(binaries->journal, known->id, image);
    }
    hm_images_place(binaries->images, known->id, mapping);
}
