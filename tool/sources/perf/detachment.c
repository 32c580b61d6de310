#include "sources/perf/detachment.h"

#include <string.h>

#include "os/procfs.h"
#include "sources/perf/attach.h"

struct HmDetachment {
    GHashTable *identities; /* pid to HmProcessStat */
};

/* False if it has exited. */
static bool identify(uint32_t pid, HmProcessStat *identity)
{
    return hm_proc_stat(pid, identity) && !identity->has_exited;
}

/* The kernel hides the stack's address if the first thread has exited, or the process is not this user's to
 * profile. */
static bool is_readable(const HmProcessStat *identity)
{
    return identity->image[2] != 0;
}

static bool have_one_image(const HmProcessStat *a, const HmProcessStat *b)
{
    return memcmp(a->image, b->image, sizeof a->image) == 0;
}

static GArray *live_pids(const HmProgram *program)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GList) processes = hm_program_processes(program);
    for (const GList *item = processes; item; item = item->next)
        g_array_append_val(pids, ((const HmProcess *)item->data)->pid);
    return pids;
}

HmDetachment *hm_detachment_begin(HmFeed *feed)
{
    g_autoptr(GHashTable) identities = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) pids = live_pids(feed->capture.journal->program);
    for (size_t i = 0; i < pids->len; i++) {
        uint32_t pid = g_array_index(pids, uint32_t, i);
        HmProcessStat identity;
        if (!identify(pid, &identity))
            continue;
        if (!is_readable(&identity))
            return NULL;
        g_hash_table_insert(identities, GUINT_TO_POINTER(pid), g_memdup2(&identity, sizeof identity));
    }
    hm_sampler_let_go(feed->sampler, feed->records);
    HmDetachment *detachment = g_new(HmDetachment, 1);
    detachment->identities = g_steal_pointer(&identities);
    return detachment;
}

static gboolean is_there(void *pid, G_GNUC_UNUSED void *identity, G_GNUC_UNUSED void *unused)
{
    return hm_proc_has_thread(GPOINTER_TO_UINT(pid), GPOINTER_TO_UINT(pid));
}

bool hm_detachment_has_tasks(const HmDetachment *detachment)
{
    return g_hash_table_find(detachment->identities, is_there, NULL) != NULL;
}

void hm_detachment_free(HmDetachment *detachment)
{
    if (detachment)
        g_hash_table_unref(detachment->identities);
    g_free(detachment);
}

/* Returns the known processes that are still there. */
static GArray *call_the_roll(const HmDetachment *detachment, HmFeed *feed, HmRecordVisitor *visit)
{
    GArray *present = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) pids = live_pids(feed->capture.journal->program);
    for (size_t i = 0; i < pids->len; i++) {
        uint32_t pid = g_array_index(pids, uint32_t, i);
        const HmProcessStat *then = g_hash_table_lookup(detachment->identities, GUINT_TO_POINTER(pid));
        HmProcessStat now;
        if (!then || !identify(pid, &now) || now.born != then->born) {
            hm_tracker_find_exits(feed->tracker, pid, false);
            continue;
        }
        g_array_append_val(present, pid);
        if (is_readable(&now) && !have_one_image(&now, then))
            hm_feed_take(
                feed,
                &(HmRecord){.type = PERF_RECORD_COMM, .pid = pid, .tid = pid, .text = "", .is_exec = true},
                visit);
    }
    hm_feed_take_lost_exits(feed, visit);
    return present;
}

/* A fork inherits its parent's regions. Declaring those anew would split the evidence on their lines. */
static void note_fork(HmFeed *feed, uint32_t pid, const HmProcessStat *child, HmRecordVisitor *visit)
{
    const HmProgram *program = feed->capture.journal->program;
    HmProcessStat parent;
    if (!hm_program_live_process(program, pid) && is_readable(child) &&
        hm_program_live_process(program, child->parent) && identify(child->parent, &parent) &&
        have_one_image(child, &parent))
        hm_feed_take(
            feed,
            &(HmRecord){
                .type = PERF_RECORD_FORK, .pid = pid, .tid = pid, .parent = {child->parent, child->parent}},
            visit);
}

void hm_detachment_end(const HmDetachment *detachment, HmFeed *feed, HmRecordVisitor *visit)
{
    g_autoptr(GArray) present = call_the_roll(detachment, feed, visit);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) family =
        hm_sampler_reopen(feed->sampler, &error) ? hm_attach_again(feed, present, &error) : NULL;
    if (!family)
        hm_journal_note(feed->capture.journal,
                        "Part of the program is left out after a pause in sampling: %s.", error->message);
    for (size_t i = 0; family && i < family->len; i++) {
        uint32_t pid = g_array_index(family, uint32_t, i);
        HmProcessStat identity;
        if (!identify(pid, &identity))
            continue;
        note_fork(feed, pid, &identity, visit);
        hm_tracker_adopt(feed->tracker, pid);
        hm_tracker_find_exits(feed->tracker, pid, true);
        hm_feed_take_lost_exits(feed, visit);
        hm_sampler_drain(feed->sampler, feed->records);
    }
}
