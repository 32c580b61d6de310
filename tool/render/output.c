#include "render/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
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
        if (lstat(output->path, status) < 0)
            *status = (struct stat){0};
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

static int open_draft(HmOutput *output, mode_t mode)
{
    g_autofree char *folder = g_path_get_dirname(output->path);
    g_autofree char *draft = g_build_filename(folder, ".hitmap-XXXXXX", NULL);
    int fd = g_mkstemp_full(draft, O_RDWR | O_CLOEXEC, (int)mode);
    if (fd >= 0)
        output->draft = g_steal_pointer(&draft);
    return fd;
}

static int standard_stream_named(const char *name)
{
    struct stat status;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (stat(name, &status) == 0 && is_standard_stream(&status, fd))
            return fd;
    return -1;
}

static bool open_target(HmOutput *output, int stream, mode_t mode, GError **error)
{
    struct stat status = {0};
    if (stream < 0 && !follow_links(output, &status, error))
        return false;
    if (stream >= 0)
        output->fd = fcntl(stream, F_DUPFD_CLOEXEC, 0);
    else if (status.st_mode && !S_ISREG(status.st_mode))
        output->fd = open(output->path,
                          O_WRONLY | O_CLOEXEC | O_NOCTTY | (S_ISLNK(status.st_mode) ? O_TRUNC : O_NOFOLLOW));
    else if (!status.st_mode || access(output->path, W_OK) == 0)
        output->fd = open_draft(output, mode);
    if (output->fd < 0 || fstat(output->fd, &status) < 0)
        return hm_fail_errno(error, "cannot write %s", output->name);
    if (mode == HM_PRIVATE && S_ISREG(status.st_mode))
        fchmod(output->fd, mode);
    return true;
}

HmOutput *hm_output_open(const char *name, mode_t mode, GError **error)
{
    reserve_standard_streams();
    g_autoptr(HmOutput) output = g_new0(HmOutput, 1);
    bool standard = !name || g_str_equal(name, "-");
    output->fd = -1;
    output->name = g_strdup(standard ? "standard output" : name);
    return open_target(output, standard ? STDOUT_FILENO : standard_stream_named(name), mode, error)
               ? g_steal_pointer(&output)
               : NULL;
}

static bool publish(HmOutput *output, GError **error)
{
    if (output->draft && rename(output->draft, output->path) < 0)
        return hm_fail_errno(error, "cannot write %s", output->name);
    g_clear_pointer(&output->draft, g_free);
    return true;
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
    output->earlier = output->draft ? keep_aside(output->path) : NULL;
    return publish(output, error);
}

void hm_output_settle(HmOutput *output, bool is_whole, GError **error)
{
    if (!output->earlier)
        return;
    if (is_whole || output->draft) {
        unlink(output->earlier);
    } else if (error && *error) {
        g_autoptr(GError) cause = g_steal_pointer(error);
        hm_fail(error, cause->code, "%s. The file that it replaced is kept as %s.", cause->message,
                output->earlier);
    }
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
    return publish(output, error);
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
