#include "term/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "elf/lookup.h"

/* Such as /dev/stdout while it is redirected: replacing the file would cut it off from the stream. */
static bool is_standard_stream(const struct stat *file, int fd)
{
    struct stat stream;
    return fstat(fd, &stream) == 0 && stream.st_dev == file->st_dev && stream.st_ino == file->st_ino;
}

enum {
    MOST_LINKS = 40,
    MOST_KEPT = 100,
    SPILL_BYTES = 1 << 20,
};

/* Else a file would take a closed stream's number, and get the messages. The command finds it closed. */
static void reserve_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
}

static bool refuse_if_planted(const HmOutput *output, const char *path, const struct stat *status,
                              GError **error)
{
    return !(S_ISLNK(status->st_mode) || S_ISFIFO(status->st_mode)) || hm_user_is_trusted(status->st_uid) ||
           hm_fail(error, HM_ERROR_INVALID, "cannot write %s: %s is another user's %s", output->name, path,
                   S_ISLNK(status->st_mode) ? "symbolic link" : "FIFO");
}

/*
 * Through a symbolic link, it is the target that is replaced. Sets the path, and the status of what is there:
 * zeros for nothing, and a link only for one of /proc that leads to no name, as to a pipe.
 */
static bool follow_links(HmOutput *output, struct stat *status, GError **error)
{
    output->path = g_strdup(output->name);
    for (int links = 0; links < MOST_LINKS; links++) {
        *status = (struct stat){0};
        if (lstat(output->path, status) < 0 && errno != ENOENT)
            return hm_fail_errno(error, "cannot write %s", output->name);
        if (!refuse_if_planted(output, output->path, status, error))
            return false;
        g_autofree char *text = S_ISLNK(status->st_mode) ? g_file_read_link(output->path, NULL) : NULL;
        if (!text)
            return true;
        g_autofree char *folder = g_path_get_dirname(output->path);
        g_autofree char *target = g_build_filename(*text == '/' ? "/" : folder, text, NULL);
        struct stat unused;
        if (lstat(target, &unused) < 0 && stat(output->path, &unused) == 0)
            return true;
        g_free(output->path);
        output->path = g_steal_pointer(&target);
    }
    return hm_fail(error, HM_ERROR_SYSTEM, "cannot write %s: %s", output->name, g_strerror(ELOOP));
}

/* The caller frees the name. */
static int create_beside(const HmOutput *output, char **name)
{
    g_autofree char *folder = g_path_get_dirname(output->path);
    *name = g_build_filename(folder, ".hitmap-XXXXXX", NULL);
    int fd = g_mkstemp_full(*name, O_RDWR | O_CLOEXEC, (int)output->mode);
    if (fd >= 0 && output->mode == HM_PRIVATE)
        fchmod(fd, HM_PRIVATE);
    return fd;
}

/*
 * A draft has no name, so nothing is left of it however hitmap ends. O_TMPFILE would spare copying it later,
 * but NFS has none.
 */
static bool open_draft(HmOutput *output, const struct stat *replaced)
{
    if (replaced->st_mode && access(output->path, W_OK) < 0)
        return false;
    if (replaced->st_mode && output->mode != HM_PRIVATE)
        output->mode &= replaced->st_mode;
    g_autofree char *name = NULL;
    output->fd = create_beside(output, &name);
    output->is_draft = output->fd >= 0 && unlink(name) == 0;
    return output->is_draft;
}

static int standard_stream_named(const char *name)
{
    struct stat status;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (stat(name, &status) == 0 && is_standard_stream(&status, fd))
            return fd;
    return -1;
}

static bool open_target(HmOutput *output, int stream, GError **error)
{
    struct stat status;
    if (stream < 0 && !follow_links(output, &status, error))
        return false;
    if (stream >= 0)
        output->fd = fcntl(stream, F_DUPFD_CLOEXEC, 0);
    else if (status.st_mode && !S_ISREG(status.st_mode))
        output->fd = open(output->path,
                          O_WRONLY | O_CLOEXEC | O_NOCTTY | (S_ISLNK(status.st_mode) ? O_TRUNC : O_NOFOLLOW));
    else
        return open_draft(output, &status) || hm_fail_errno(error, "cannot write %s", output->name);
    if (output->fd < 0 || fstat(output->fd, &status) < 0)
        return hm_fail_errno(error, "cannot write %s", output->name);
    if (output->mode == HM_PRIVATE && S_ISREG(status.st_mode))
        fchmod(output->fd, HM_PRIVATE);
    return true;
}

HmOutput *hm_output_open(const char *name, mode_t mode, GError **error)
{
    if (name && !*name) {
        hm_fail(error, HM_ERROR_INVALID, "the name of the file to write is empty");
        return NULL;
    }
    reserve_standard_streams();
    bool standard = !name || g_str_equal(name, "-");
    g_autoptr(HmOutput) output = g_new(HmOutput, 1);
    *output = (HmOutput){.fd = -1, .name = g_strdup(standard ? "standard output" : name), .mode = mode};
    return open_target(output, standard ? STDOUT_FILENO : standard_stream_named(name), error)
               ? g_steal_pointer(&output)
               : NULL;
}

/* Returns how much is done. If that is not all, errno says why. */
static size_t write_all(int fd, const char *bytes, size_t size)
{
    size_t done = 0;
    for (ssize_t written; done < size; done += written) {
        written = TEMP_FAILURE_RETRY(write(fd, bytes + done, size - done));
        /* A reader such as head has had all that it wants. */
        if (written < 0)
            return errno == EPIPE ? size : done;
    }
    return done;
}

static bool copy_file(int from, int to)
{
    off_t offset = 0;
    ssize_t copied;
    while ((copied = sendfile(to, from, &offset, SPILL_BYTES)) > 0)
        continue;
    return copied == 0;
}

/* Puts the draft and then `rest` at the path. The descriptor keeps its number, and leads there afterwards. */
static bool publish(HmOutput *output, const char *rest, size_t size, GError **error)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);

    g_autofree char *name = NULL;
    int fd = create_beside(output, &name);
    output->is_draft = !(fd >= 0 && copy_file(output->fd, fd) && write_all(fd, rest, size) == size &&
                         dup3(fd, output->fd, O_CLOEXEC) >= 0 && rename(name, output->path) == 0);
    if (output->is_draft)
        hm_fail_errno(error, "cannot write %s", output->name);
    if (fd >= 0 && output->is_draft)
        unlink(name);
    if (fd >= 0)
        close(fd);

    sigprocmask(SIG_SETMASK, &before, NULL);
    return !output->is_draft;
}

/* A second name, so that the path is never without a file. One that an earlier failure left is not reused. */
static char *keep_aside(const char *path)
{
    for (int number = 1; number <= MOST_KEPT; number++) {
        g_autofree char *aside =
            number == 1 ? g_strconcat(path, ".earlier", NULL) : g_strdup_printf("%s.earlier%d", path, number);
        if (link(path, aside) == 0)
            return g_steal_pointer(&aside);
        if (errno != EEXIST)
            break;
    }
    return NULL;
}

bool hm_output_publish_early(HmOutput *output, GError **error)
{
    if (!output->is_draft)
        return true;
    output->earlier = keep_aside(output->path);
    return publish(output, "", 0, error);
}

void hm_output_settle(HmOutput *output, bool is_whole, GError **error)
{
    if (!output->earlier)
        return;
    if (is_whole || output->is_draft) {
        unlink(output->earlier);
    } else if (error && *error) {
        g_autoptr(GError) cause = g_steal_pointer(error);
        hm_fail(error, cause->code, "%s. The file that it replaced is kept as %s.", cause->message,
                output->earlier);
    }
}

void hm_output_spill(HmOutput *output, GString *content)
{
    if (content->len >= SPILL_BYTES)
        g_string_erase(content, 0, write_all(output->fd, content->str, content->len));
}

bool hm_output_write(HmOutput *output, const GString *content, GError **error)
{
    if (output->is_draft)
        return publish(output, content->str, content->len, error);
    return write_all(output->fd, content->str, content->len) == content->len ||
           hm_fail_errno(error, "cannot write %s", output->name);
}

void hm_output_free(HmOutput *output)
{
    if (!output)
        return;
    if (output->fd >= 0)
        close(output->fd);
    g_free(output->name);
    g_free(output->path);
    g_free(output->earlier);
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
