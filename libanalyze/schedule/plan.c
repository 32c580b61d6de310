#include "schedule/plan.h"

#include <string.h>

#include "base/order.h"
#include "evidence/handoffs.h"

typedef struct {
    uint32_t offset, size, flags;
    double worth;
} Candidate;

/* Beside HM_READ and HM_WRITE: a trap showed it, and not just a sample. */
enum {
    TRAPPED = 1 << 7
};

typedef struct {
    uint32_t line_size;
    const HmByteEvidence *own;
    uint8_t uses[HM_MAX_LINE_SIZE];   /* the thread's HmByteUse */
    uint8_t others[HM_MAX_LINE_SIZE]; /* HM_READ and HM_WRITE, by the other threads */
    GArray *candidates;
    bool has_unmet_reader;
} Plan;

static void find_others(Plan *plan, const HmLineEvidence *line, uint32_t thread, HmWordHints hints)
{
    const GPtrArray *threads = line && line->watched ? line->watched->threads : NULL;
    for (size_t i = 0; threads && i < threads->len; i++) {
        const HmThreadEvidence *other = threads->pdata[i];
        for (uint32_t at = 0; other->thread != thread && other->traps && at < plan->line_size; at++) {
            const HmByteEvidence *byte = &other->bytes[at];
            plan->others[at] |= (byte->traps ? HM_READ : 0) | (byte->write_traps ? HM_WRITE | TRAPPED : 0) |
                                byte->unplaced_flags;
        }
    }
    for (uint32_t at = 0; at < plan->line_size; at++) {
        uint32_t word = 1U << at / HM_WORD & ~hints.own_word;
        plan->others[at] |= (hints.used & word ? HM_READ : 0) | (hints.written & word ? HM_WRITE : 0);
    }
}

/* The word that the thread uses most. Its traps are the yardstick for the other watches, and show the timing.
 */
static int find_anchor(const Plan *plan, HmWordHints hints)
{
    int anchor = g_bit_nth_lsf(hints.own_word, -1);
    double most = 0;
    for (uint32_t at = 0; at < plan->line_size; at++) {
        const HmByteEvidence *byte = &plan->own[at];
        double traps =
            byte->traps + byte->write_traps + byte->all.hits + (byte->unplaced_size ? HM_TRAP_BUDGET : 0);
        double per_watch = traps / MAX(byte->watches + byte->write_watches, 1);
        if (per_watch > most) {
            most = per_watch;
            anchor = at / HM_WORD;
        }
    }
    return anchor;
}

static void propose(Plan *plan, uint32_t offset, uint32_t size, uint32_t flags, double worth)
{
    Candidate candidate = {offset, size, flags, worth};
    g_array_append_val(plan->candidates, candidate);
}

/*
 * A verdict turns on how often the thread uses what others write, and writes what they use. Its own writes
 * matter wherever they lie, since they are what takes the line from the others.
 */
static double interest(const Plan *plan, uint32_t offset, uint32_t size)
{
    uint8_t others = 0;
    bool writes = false, uses = false;
    for (uint32_t at = offset; at < offset + size; at++) {
        others |= plan->others[at];
        writes |= plan->own[at].write_traps > 0;
        uses |= plan->own[at].traps > 0;
    }
    return others & TRAPPED || writes ? 5 : others & HM_WRITE ? 4 : others || uses ? 2 : 1;
}

static uint32_t count_uses(const Plan *plan, uint32_t offset, uint32_t size, HmByteUse use)
{
    uint32_t count = 0;
    for (uint32_t at = offset; at < offset + size; at++)
        count += plan->uses[at] == use;
    return count;
}

/* Within a word a hot access hides a rare one, so watch the largest aligned pieces that the hot one leaves.
 */
static void propose_quiet_pieces(Plan *plan, uint32_t offset, uint32_t size, uint32_t word_watches)
{
    uint32_t busy =
        count_uses(plan, offset, size, HM_BYTE_READ) + count_uses(plan, offset, size, HM_BYTE_WRITTEN);
    if (busy && busy < size) {
        propose_quiet_pieces(plan, offset, size / 2, word_watches);
        propose_quiet_pieces(plan, offset + size / 2, size / 2, word_watches);
    } else if (!busy && size < HM_WORD) {
        uint32_t narrow_watches = plan->own[offset].watches - word_watches;
        propose(plan, offset, size, HM_READ | HM_WRITE,
                interest(plan, offset, size) / (4 + 8 * narrow_watches));
    }
}

static bool only_reads_what_others_write(const Plan *plan, uint32_t word)
{
    for (uint32_t at = word; at < word + HM_WORD; at++)
        if (plan->uses[at] == HM_BYTE_READ && plan->others[at] & TRAPPED)
            return true;
    return false;
}

static void propose_for_word(Plan *plan, uint32_t offset, bool is_anchor)
{
    uint32_t word_watches = UINT32_MAX, traps = 0, write_traps = 0, unplaced_size = 0;
    for (const HmByteEvidence *byte = plan->own + offset; byte < plan->own + offset + HM_WORD; byte++) {
        word_watches = MIN(word_watches, byte->watches);
        traps += byte->traps;
        write_traps += byte->write_traps;
        unplaced_size = MAX(unplaced_size, byte->unplaced_size);
    }

    if (is_anchor)
        propose(plan, offset, HM_WORD, HM_READ | HM_WRITE, G_MAXDOUBLE);
    else if (plan->has_unmet_reader && only_reads_what_others_write(plan, offset))
        propose(plan, offset, HM_WORD, HM_READ | HM_WRITE,
                interest(plan, offset, HM_WORD) + 1.0 / (1 + word_watches));
    else if (count_uses(plan, offset, HM_WORD, HM_BYTE_UNKNOWN))
        propose(plan, offset, HM_WORD, HM_READ | HM_WRITE,
                2 * interest(plan, offset, HM_WORD) / (1 + word_watches));
    else
        propose(plan, offset, HM_WORD, HM_READ | HM_WRITE,
                interest(plan, offset, HM_WORD) / (2 + 4 * word_watches));

    if (count_uses(plan, offset, HM_WORD, HM_BYTE_MAYBE)) {
        /* Watches no wider than the access show where it is. */
        uint32_t size = 1U << g_bit_nth_msf(unplaced_size, -1);
        for (uint32_t at = offset; at < offset + HM_WORD; at += size)
            if (count_uses(plan, at, size, HM_BYTE_MAYBE))
                propose(plan, at, size, HM_READ | HM_WRITE,
                        2 * interest(plan, at, size) / (1 + plan->own[at].watches - word_watches));
    } else {
        propose_quiet_pieces(plan, offset, HM_WORD, word_watches);
    }
    if ((traps || unplaced_size) && !write_traps)
        propose(plan, offset, HM_WORD, HM_WRITE,
                interest(plan, offset, HM_WORD) / (3 + 8 * plan->own[offset].write_watches));
}

static int compare_worth(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return HM_DESCENDING(a->worth, b->worth) ?: HM_ASCENDING(a->offset, b->offset) ?: HM_DESCENDING(a->size, b->size);
}

void hm_plan_watches(const HmLineEvidence *line, uint32_t thread, uint32_t line_size, HmWordHints hints,
                     uint64_t address, HmThreadPlan *aim)
{
    static const HmByteEvidence never_watched[HM_MAX_LINE_SIZE];
    const HmThreadEvidence *own = line ? hm_line_thread(line, thread) : NULL;
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    Plan plan = {.line_size = line_size,
                 .own = own ? own->bytes : never_watched,
                 .candidates = candidates,
                 .has_unmet_reader = line && hm_line_has_unmet_reader(line, line_size)};
    if (own)
        hm_thread_byte_uses(own, plan.uses);
    find_others(&plan, line, thread, hints);

    int anchor = find_anchor(&plan, hints);
    for (uint32_t offset = 0; offset < line_size; offset += HM_WORD)
        propose_for_word(&plan, offset, (int)(offset / HM_WORD) == anchor);
    g_array_sort(candidates, compare_worth);

    aim->count = MIN(candidates->len, HM_MAX_WATCHES);
    for (uint32_t i = 0; i < aim->count; i++) {
        const Candidate *chosen = &g_array_index(candidates, Candidate, i);
        aim->watches[i] =
            (HmWatchEvent){.address = address + chosen->offset, .size = chosen->size, .flags = chosen->flags};
    }
}
