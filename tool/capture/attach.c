#include "capture/attach.h"

#include <errno.h>

#include "base/error.h"
#include "capture/procfs.h"

/*
 * A thread that starts before its parent is followed inherits nothing, so look again. One that did inherit
 * then has two of each event, and the sampler drops the second's samples. A program that never stops forking
 * needs a bound.
 */
enum {
    MAX_ROUNDS = 3
};

/* Returns 0 or an errno. Threads that exit meanwhile do not matter, unless all do. */
static int follow_process(HmSampler *sampler, uint32_t pid, GHashTable *followed, bool *found_new)
{
    g_autoptr(GArray) threads = hm_proc_threads(pid);
    int result = ESRCH;
    for (size_t i = 0; i < threads->len; i++) {
        uint32_t tid = g_array_index(threads, uint32_t, i);
        bool is_new = g_hash_table_add(followed, GUINT_TO_POINTER(tid));
        int cause = is_new ? hm_sampler_follow(sampler, tid, false) : 0;
        if (cause && cause != ESRCH)
            return cause;
        if (!cause)
            result = 0;
        *found_new |= is_new;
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
        return "out of file descriptors. Attaching takes several for each thread and CPU: raise ulimit -Hn, "
               "or launch the program under hitmap";
    default:
        return g_strerror(cause);
    }
}

bool hm_attach(HmSampler *sampler, HmTracker *tracker, HmJournal *journal, const GArray *pids, GError **error)
{
    g_autoptr(GHashTable) followed = g_hash_table_new(NULL, NULL);
    bool found_new = false;
    for (size_t i = 0; i < pids->len; i++) {
        uint32_t pid = g_array_index(pids, uint32_t, i);
        int cause = follow_process(sampler, pid, followed, &found_new);
        if (cause)
            return hm_fail(error, HM_ERROR_SYSTEM, "cannot attach to process %u: %s", pid, explain(cause));
    }

    g_autoptr(GArray) family = NULL;
    for (int round = 0; round < MAX_ROUNDS && found_new; round++) {
        found_new = false;
        g_clear_pointer(&family, g_array_unref);
        family = hm_proc_family(pids);
        for (size_t i = 0; i < family->len; i++) {
            uint32_t pid = g_array_index(family, uint32_t, i);
            int cause = follow_process(sampler, pid, followed, &found_new);
            if (cause == EMFILE)
                return hm_fail(error, HM_ERROR_SYSTEM, "cannot attach to process %u: %s", pid,
                               explain(cause));
            if (cause && cause != ESRCH)
                hm_journal_note(journal, "Process %u is left out: %s.", pid, explain(cause));
        }
    }
    for (size_t i = 0; family && i < family->len; i++)
        hm_tracker_adopt(tracker, g_array_index(family, uint32_t, i));
    return true;
}
