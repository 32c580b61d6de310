#include "render/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

/* Such as /dev/stdout while it is redirected: replacing the file would cut it off from the stream. */
static bool is_standard_stream(const struct stat *file, int fd)
{
    struct stat stream;
    return fstat(fd, &stream) == 0 && stream.st_dev == file->st_dev && stream.st_ino == file->st_ino;
}

static int open_target(HmOutput *output, const char *name, mode_t mode)
{
    struct stat status;
    if (stat(name, &status) == 0) {
        for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
            if (is_standard_stream(&status, fd))
                return fcntl(fd, F_DUPFD_CLOEXEC, 0);
        if (!S_ISREG(status.st_mode))
            return open(name, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        if (access(name, W_OK) < 0)
            return -1;
    }
    /* Through a symbolic link, it is the target that is replaced. */
    output->path = realpath(name, NULL) ?: g_strdup(name);
    g_autofree char *folder = g_path_get_dirname(output->path);
    g_autofree char *draft = g_build_filename(folder, ".hitmap-XXXXXX", NULL);
    int fd = g_mkstemp_full(draft, O_RDWR | O_CLOEXEC, (int)mode);
    if (fd >= 0)
        output->draft = g_steal_pointer(&draft);
    return fd;
}

HmOutput *hm_output_open(const char *name, mode_t mode, GError **error)
{
    g_autoptr(HmOutput) output = g_new0(HmOutput, 1);
    bool standard = !name || g_str_equal(name, "-");
    output->name = g_strdup(standard ? "standard output" : name);
    output->fd = standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open_target(output, name, mode);
    if (output->fd >= 0)
        return g_steal_pointer(&output);
    hm_fail_errno(error, "cannot write %s", output->name);
    return NULL;
}

bool hm_output_publish(HmOutput *output, GError **error)
{
    if (output->draft && rename(output->draft, output->path) < 0)
        return hm_fail_errno(error, "cannot write %s", output->name);
    g_clear_pointer(&output->draft, g_free);
    g_clear_pointer(&output->path, g_free);
    return true;
}

/* Returns how much is done. If that is not all, errno says why. */
static size_t write_all(const HmOutput *output, const GString *content)
{
    size_t done = 0;
    for (ssize_t written; done < content->len; done += written) {
        written = TEMP_FAILURE_RETRY(write(output->fd, content->str + done, content->len - done));
        /* A reader such as head has had all that it wants. */
        if (written < 0)
            return errno == EPIPE ? content->len : done;
    }
    return done;
}

void hm_output_spill(HmOutput *output, GString *content)
{
    enum {
        LONG = 1 << 20
    };
    if (content->len >= LONG)
        g_string_erase(content, 0, write_all(output, content));
}

bool hm_output_write(HmOutput *output, const GString *content, GError **error)
{
    if (write_all(output, content) < content->len)
        return hm_fail_errno(error, "cannot write %s", output->name);
    return hm_output_publish(output, error);
}

void hm_output_free(HmOutput *output)
{
    if (!output)
        return;
    if (output->draft)
        unlink(output->draft);
    if (output->fd >= 0)
        close(output->fd);
    g_free(output->name);
    g_free(output->path);
    g_free(output->draft);
    g_free(output);
}

bool hm_same_file(const char *a, const char *b)
{
    struct stat first, second;
    if (stat(a, &first) == 0 && stat(b, &second) == 0)
        return S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
    g_autofree char *first_path = g_canonicalize_filename(a, NULL),
                    *second_path = g_canonicalize_filename(b, NULL);
    return g_str_equal(first_path, second_path);
}
