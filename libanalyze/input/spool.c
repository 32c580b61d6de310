#include "input/spool.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "base/error.h"
#include "events/format.h"
#include "input/perf/header.h"

enum {
    MAGIC_SIZE = 8,
    CHUNK = 64 << 10
};

static bool copy(FILE *in, FILE *out, const char *name, GError **error)
{
    g_autofree char *bytes = g_malloc0(CHUNK);
    size_t size = fread(bytes, 1, MAGIC_SIZE, in);
    /* Other input may never end. */
    bool wanted = hm_is_perf_magic(bytes) || memcmp(bytes, HM_RECORDING_MAGIC, MAGIC_SIZE) == 0;
    while (size && fwrite(bytes, 1, size, out) == size)
        size = wanted ? fread(bytes, 1, CHUNK, in) : 0;
    if (ferror(in))
        return hm_fail_errno(error, "cannot read %s", name);
    return (!size && fflush(out) == 0) || hm_fail_errno(error, "cannot keep %s in %s", name, g_get_tmp_dir());
}

bool hm_spool(int *fd, const char *name, GError **error)
{
    g_autofree char *path = NULL;
    int kept = g_file_open_tmp("hitmap-XXXXXX", &path, error);
    if (kept < 0)
        return false;
    g_unlink(path);
    fcntl(*fd, F_SETFL, fcntl(*fd, F_GETFL) & ~O_NONBLOCK);
    FILE *in = fdopen(*fd, "r"), *out = fdopen(kept, "w");
    bool copied = copy(in, out, name, error);
    fclose(in);
    *fd = fcntl(kept, F_DUPFD_CLOEXEC, 0);
    fclose(out);
    return copied;
}
