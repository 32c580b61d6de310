/*
 * Files that a profiled program or its binaries name, which may be another user's bait. Each is found without
 * being opened, since opening a device or a FIFO has effects, and what is then opened is the very file found.
 */
#pragma once

#include <sys/stat.h>

#include "elf/elf_file.h"

typedef struct {
    int handle; /* O_PATH */
    struct stat status;
} HmFound;

/*
 * NULL unless it is a regular file, and none of /proc or /sys. Under a `root` the path may hold no symbolic
 * link and no "..", and those that the kernel gives do not. With NULL, links are followed.
 */
HmFound *hm_find_file(const char *root, const char *path);
void hm_found_free(HmFound *found);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmFound, hm_found_free)

/* Whether reading it tells nothing that `user` could not have read. */
bool hm_found_is_open_to(const HmFound *found, uid_t user);

/* Whether it is this process's user or root. */
bool hm_user_is_trusted(uid_t user);

/*
 * `root` leads to the root of the program that it belongs to, or is NULL if that is ours. A file from another
 * root, or of an untrusted user, is foreign. One past the limits of those fails with HM_ERROR_UNSUPPORTED.
 */
HmElfFile *hm_found_open(const HmFound *found, const char *name, const char *root, GError **error);
