#include "elf/lookup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "elf/vetting.h"

static int walk(const char *root, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, "/", -1);
    int at = open(root, O_PATH | O_CLOEXEC);
    for (char **step = steps; *step && at >= 0; step++) {
        if (!**step)
            continue;
        int next = g_str_equal(*step, "..") ? -1 : openat(at, *step, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        close(at);
        at = next;
    }
    return at;
}

/* The kernel's other made-up files have no size. */
static bool holds_stored_bytes(const HmFound *found)
{
    struct statfs system;
    return S_ISREG(found->status.st_mode) && found->status.st_size > 0 &&
           fstatfs(found->handle, &system) == 0 && system.f_type != PROC_SUPER_MAGIC &&
           system.f_type != SYSFS_MAGIC;
}

HmFound *hm_find_file(const char *root, const char *path)
{
    g_autoptr(HmFound) found = g_new0(HmFound, 1);
    found->handle = root ? walk(root, path) : open(path, O_PATH | O_CLOEXEC);
    return found->handle >= 0 && fstat(found->handle, &found->status) == 0 && holds_stored_bytes(found)
               ? g_steal_pointer(&found)
               : NULL;
}

void hm_found_free(HmFound *found)
{
    if (found && found->handle >= 0)
        close(found->handle);
    g_free(found);
}

bool hm_found_is_open_to(const HmFound *found, uid_t user)
{
    return found->status.st_mode & S_IROTH || found->status.st_uid == user || user == geteuid();
}

bool hm_user_is_trusted(uid_t user)
{
    return user == 0 || user == geteuid();
}

HmElfFile *hm_found_open(const HmFound *found, const char *name, const char *root, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", found->handle);
    if (!root && hm_user_is_trusted(found->status.st_uid))
        return hm_elf_file_open_as(path, name, error);
    HmElfFile *file = hm_elf_file_open_vetted(path, name, error);
    if (file)
        file->root = g_strdup(root);
    return file;
}
