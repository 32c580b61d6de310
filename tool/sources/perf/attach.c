#include "sources/perf/attach.h"

#include <errno.h>
#include <stdlib.h>

#include "base/error.h"
#include "os/procfs.h"

enum {
    /*
     * A thread that starts before its parent is followed inherits nothing, so look again. One that did
     * inherit then has two of each event, and the sampler drops the second's samples. A program that never
     * stops forking needs a bound.
     */
    MAX_ROUNDS = 2,
    MOST_DESCRIPTORS = 1 << 20, /* the kernel keeps about 2 KiB for each */
};

typedef struct {
    HmFeed *feed;
    GHashTable *followed; /* a set of tids */
    bool found_new;
} Attachment;

/* The profiled program must still be able to open files, so half of the machine's that are free stay so. */
static size_t most_descriptors(void)
{
    /* "allocated unused most" */
    g_autofree char *text = hm_proc_file(NULL, "/proc/sys/fs/file-nr");
    char *rest;
    uint64_t used = strtoull(text, &rest, 10);
    used -= strtoull(rest, &rest, 10);
    uint64_t most = strtoull(rest, NULL, 10) ?: UINT64_MAX;
    return MIN((most - MIN(used, most)) / 2, MOST_DESCRIPTORS);
}

static bool check_size(HmSampler *sampler, const GArray *family, GError **error)
{
    size_t threads = 0;
    for (size_t i = 0; i < family->len; i++)
        threads += MAX(hm_proc_status(g_array_index(family, uint32_t, i), "Threads"), 0);
    size_t each = hm_sampler_start_over(sampler, threads), most = most_descriptors();
    return threads * each <= most || hm_fail(error, HM_ERROR_UNSUPPORTED,
                                             "cannot attach to %zu threads: each takes %zu perf events on "
                                             "this machine's CPUs, so the limit is %zu threads%s. "
                                             "Attach to fewer processes, or launch the program under hitmap",
                                             threads, each, most / each,
                                             most < MOST_DESCRIPTORS ? " unless fs.file-max is raised" : "");
}

/* Returns 0 or an errno. Threads that exit meanwhile do not matter, unless all do. */
static int follow_process(Attachment *attachment, uint32_t pid)
{
    HmFeed *feed = attachment->feed;
    g_autoptr(GArray) threads = hm_proc_threads(pid);
    int result = ESRCH;
    for (size_t i = 0; i < threads->len; i++) {
        uint32_t tid = g_array_index(threads, uint32_t, i);
        bool is_new = g_hash_table_add(attachment->followed, GUINT_TO_POINTER(tid));
        int cause = is_new ? hm_sampler_follow(feed->sampler, tid, false) : 0;
        if (cause && cause != ESRCH)
            return cause;
        if (!cause)
            result = 0;
        attachment->found_new |= is_new;
        hm_sampler_drain(feed->sampler, feed->records);
    }
    return result;
}

static const char *explain(int cause)
{
    switch (cause) {
    case ESRCH:
        return "there is no such process, or it has exited";
    case EACCES:
    case EPERM:
        return "it is another user's, or has changed its privileges. Run hitmap as that user or as root";
    case EMFILE:
        return "out of file descriptors, and no thread with a further table of them can be started. Raise "
               "ulimit -Hn, or launch the program under hitmap";
    default:
        return g_strerror(cause);
    }
}

/* With `are_named`, every one of them must be followed. */
static bool follow_all(Attachment *attachment, const GArray *pids, bool are_named, GError **error)
{
    for (size_t i = 0; i < pids->len; i++) {
        uint32_t pid = g_array_index(pids, uint32_t, i);
        int cause = follow_process(attachment, pid);
        if (!are_named && (cause == EACCES || cause == EPERM))
            hm_journal_note(attachment->feed->capture.journal, "Process %u is left out: %s.", pid,
                            explain(cause));
        else if (cause && (are_named || cause != ESRCH))
            return hm_fail(error, HM_ERROR_SYSTEM, "cannot attach to process %u: %s", pid, explain(cause));
    }
    return true;
}

/* Returns the family, or NULL. */
static GArray *follow_family(HmFeed *feed, const GArray *pids, bool are_named, GError **error)
{
    g_autoptr(GHashTable) followed = g_hash_table_new(NULL, NULL);
    Attachment attachment = {feed, followed, false};
    g_autoptr(GArray) family = hm_proc_family(pids);
    if (!check_size(feed->sampler, family, error) ||
        (are_named && !follow_all(&attachment, pids, true, error)) ||
        !follow_all(&attachment, family, false, error))
        return NULL;
    for (int round = 0; round < MAX_ROUNDS && attachment.found_new; round++) {
        attachment.found_new = false;
        g_array_unref(family);
        family = hm_proc_family(pids);
        if (!follow_all(&attachment, family, false, error))
            return NULL;
    }
    return g_steal_pointer(&family);
}

bool hm_attach(HmFeed *feed, const GArray *pids, GError **error)
{
    g_autoptr(GArray) family = follow_family(feed, pids, true, error);
    for (size_t i = 0; family && i < family->len; i++) {
        hm_tracker_adopt(feed->tracker, g_array_index(family, uint32_t, i));
        hm_sampler_drain(feed->sampler, feed->records);
    }
    return family != NULL;
}

GArray *hm_attach_again(HmFeed *feed, const GArray *pids, GError **error)
{
    return follow_family(feed, pids, false, error);
}
