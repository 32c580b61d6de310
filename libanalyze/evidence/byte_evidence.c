#include "evidence/byte_evidence.h"

#include <string.h>

enum {
    TRAPS_TO_BE_ACTIVE = 8,
    /* A byte is in usual use if it is hit at least a tenth as often as the thread's busiest. */
    USUAL_RATIO = 10,
    EXPOSURE_TO_RULE_OUT = 12,
    EXPOSURE_TO_OVERRULE_TRAPS = 48,
    TRAPS_PER_WATCH_IF_BUSY = 6,
    RUN_LENGTH_FOR_A_RATE = 12,
    /* Fewer may be no more than the setting up of a field. */
    TRAPS_TO_SHOW_RARE_USE = 3,
    /* That is the time of a few traps, since other watches fire in between. */
    QUICK_STORE_NANOSECONDS = 60000,
};

HmThreadEvidence *hm_thread_evidence_new(uint32_t thread, uint32_t line_size)
{
    HmThreadEvidence *evidence = g_malloc0(sizeof *evidence + line_size * sizeof evidence->bytes[0]);
    evidence->thread = thread;
    evidence->line_size = line_size;
    evidence->faithful = true;
    return evidence;
}

void hm_thread_add_watch(HmThreadEvidence *thread, const HmWatchEvent *watch)
{
    uint32_t offset = watch->address % thread->line_size;
    if (thread->window != watch->window) {
        thread->window = watch->window;
        thread->faithful = true;
        thread->was_stuck = false;
        thread->run_length = 0;
        memset(thread->watches, 0, sizeof thread->watches);
        for (uint32_t i = 0; i < thread->line_size; i++)
            thread->bytes[i].latest = (HmRunTally){0};
    }
    thread->watches[watch->slot] = (HmOpenWatch){
        .offset = offset, .size = watch->size, .flags = watch->flags, .traps_left = watch->budget};
    for (HmByteEvidence *byte = thread->bytes + offset; byte < thread->bytes + offset + watch->size; byte++)
        ++*(watch->flags & HM_READ ? &byte->watches : &byte->write_watches);
}

HmOpenWatch *hm_thread_open_watch(HmThreadEvidence *thread, const HmTrapEvent *trap)
{
    bool is_open = thread->window == trap->window && trap->slot < HM_MAX_WATCHES &&
                   thread->watches[trap->slot].traps_left;
    return is_open ? &thread->watches[trap->slot] : NULL;
}

static void add_tally(HmRunTally *sum, HmRunTally more)
{
    sum->length += more.length;
    sum->hits += more.hits;
    sum->reads += more.reads;
    sum->writes += more.writes;
}

static void add_to_run(HmByteEvidence *byte, HmRunTally more)
{
    add_tally(&byte->all, more);
    add_tally(&byte->latest, more);
}

/* A retry is no further access, so it dilutes no rate. */
static void extend_run(HmThreadEvidence *thread, HmOpenWatch *fired, bool is_retry)
{
    bool grows = !is_retry && ++fired->run_length > thread->run_length;
    thread->run_length += grows;
    for (HmOpenWatch *watch = thread->watches; watch < thread->watches + HM_MAX_WATCHES; watch++) {
        if (!(watch->flags & HM_READ))
            continue;
        watch->exposure += !watch->has_unplaced_trap;
        for (uint32_t i = watch->offset; i < watch->offset + watch->size; i++) {
            add_to_run(&thread->bytes[i], (HmRunTally){.length = grows});
            thread->bytes[i].exposure += !watch->has_unplaced_trap;
        }
    }
}

/* None of the watch's silence in this window is to count, before or after. */
static void take_back_exposure(HmThreadEvidence *thread, HmOpenWatch *watch)
{
    for (uint32_t i = watch->offset; i < watch->offset + watch->size; i++)
        thread->bytes[i].exposure -= watch->exposure;
    watch->exposure = 0;
    watch->has_unplaced_trap = true;
}

static void add_unplaced_trap(HmThreadEvidence *thread, HmOpenWatch *watch, const HmAccess *access)
{
    uint8_t size = CLAMP(access->size, 1, HM_WORD);
    for (uint32_t i = watch->offset; i < watch->offset + watch->size; i++) {
        HmByteEvidence *byte = &thread->bytes[i];
        byte->unplaced_size = byte->unplaced_size ? MIN(byte->unplaced_size, size) : size;
        byte->unplaced_flags |= access->flags & (HM_READ | HM_WRITE);
    }
    take_back_exposure(thread, watch);
}

void hm_thread_add_trap(HmThreadEvidence *thread, HmOpenWatch *watch, const HmAccess *access, uint64_t time)
{
    thread->traps++;
    bool faithful = thread->faithful && watch->flags & HM_READ;
    bool is_retry = watch->is_stuck && access->flags & HM_EXCLUSIVE;
    if (faithful) {
        extend_run(thread, watch, is_retry);
        thread->run_end = time;
    }
    /* A stuck thread touches nothing else, so only a watch that stays silent has shown anything. */
    watch->is_stuck |= (access->flags & HM_EXCLUSIVE) != 0;
    thread->was_stuck |= watch->is_stuck;
    if (thread->was_stuck)
        take_back_exposure(thread, watch);
    if (--watch->traps_left == 0 && watch->flags & HM_READ)
        thread->faithful = false;

    if (access->flags & HM_UNPLACED) {
        add_unplaced_trap(thread, watch, access);
        return;
    }
    if (is_retry)
        return;
    bool writes = access->flags & HM_WRITE;
    bool reads = access->flags & HM_READ && !(writes && access->flags & HM_ATOMIC);
    if (writes && !(access->flags & HM_ATOMIC)) {
        thread->plain_stores++;
        thread->quick_stores += time - thread->last_plain_store <= QUICK_STORE_NANOSECONDS;
        thread->last_plain_store = time;
    }
    watch->late_traps += !faithful;
    bool keeps_up = faithful && watch->run_length == RUN_LENGTH_FOR_A_RATE;
    bool is_outrun = !faithful && watch->flags & HM_READ && watch->late_traps == TRAPS_TO_SHOW_RARE_USE &&
                     watch->run_length <= 1;
    /* A wide access fires each watch that it covers, so each trap speaks only for its own watch's bytes. */
    uint32_t offset = access->address % thread->line_size;
    for (uint32_t i = MAX(offset, watch->offset);
         i < watch->offset + watch->size && i - offset < access->size; i++) {
        HmByteEvidence *byte = &thread->bytes[i];
        byte->traps++;
        byte->read_traps += reads;
        byte->write_traps += writes;
        byte->kept_up += keeps_up;
        byte->outrun += is_outrun;
        if (faithful)
            add_to_run(byte, (HmRunTally){0, 1, reads, writes});
    }
}

void hm_thread_mark_run_contested(HmThreadEvidence *thread, uint64_t since)
{
    for (uint32_t i = 0; thread->run_end >= since && i < thread->line_size; i++) {
        add_tally(&thread->bytes[i].contested, thread->bytes[i].latest);
        thread->bytes[i].latest = (HmRunTally){0};
    }
}

bool hm_thread_is_active(const HmThreadEvidence *thread)
{
    return thread->traps >= TRAPS_TO_BE_ACTIVE;
}

bool hm_thread_keeps_storing(const HmThreadEvidence *thread)
{
    return thread->quick_stores >= TRAPS_TO_BE_ACTIVE && 2 * thread->quick_stores >= thread->plain_stores;
}

bool hm_thread_leaves_alone(const HmThreadEvidence *thread, uint32_t offset)
{
    const HmByteEvidence *byte = &thread->bytes[offset];
    return !byte->traps && !byte->unplaced_size && byte->exposure >= EXPOSURE_TO_RULE_OUT;
}

static double hit_rate(const HmByteEvidence *byte)
{
    return byte->all.length ? (double)byte->all.hits / byte->all.length : 0;
}

static HmByteUse byte_use(const HmByteEvidence *byte, double busiest)
{
    /* A lock is written once for each burst of work on its data, so busy writes count whatever their ratio.
     */
    uint32_t watches = byte->watches + byte->write_watches;
    bool written_busily = byte->write_traps >= TRAPS_PER_WATCH_IF_BUSY * MAX(watches, 2);
    if (written_busily)
        return HM_BYTE_WRITTEN;
    if (byte->all.hits >= 2 && hit_rate(byte) * USUAL_RATIO >= busiest)
        return byte->write_traps * USUAL_RATIO >= byte->traps ? HM_BYTE_WRITTEN : HM_BYTE_READ;

    bool trapped_busily = byte->traps >= TRAPS_PER_WATCH_IF_BUSY * MAX(watches, 1);
    if (byte->exposure >= (trapped_busily ? EXPOSURE_TO_OVERRULE_TRAPS : EXPOSURE_TO_RULE_OUT))
        return HM_BYTE_UNUSED;
    return byte->unplaced_size ? HM_BYTE_MAYBE : HM_BYTE_UNKNOWN;
}

void hm_thread_byte_uses(const HmThreadEvidence *thread, uint8_t *uses)
{
    double busiest = 0;
    for (uint32_t i = 0; i < thread->line_size; i++)
        if (thread->bytes[i].all.hits >= 2)
            busiest = MAX(busiest, hit_rate(&thread->bytes[i]));
    for (uint32_t i = 0; i < thread->line_size; i++)
        uses[i] = byte_use(&thread->bytes[i], busiest);
}

/* An access that trapped only after the faithful runs is rarer than those could show. */
static float rate_of(uint32_t in_runs, uint32_t traps, uint32_t length)
{
    if (traps < TRAPS_TO_SHOW_RARE_USE)
        return 0;
    return MAX((float)in_runs, 0.5F) / (float)MAX(length, RUN_LENGTH_FOR_A_RATE);
}

void hm_thread_byte_rates(const HmThreadEvidence *thread, HmRates *rates)
{
    float busiest = 0;
    for (uint32_t i = 0; i < thread->line_size; i++) {
        const HmByteEvidence *byte = &thread->bytes[i];
        HmRunTally runs = byte->contested.length >= RUN_LENGTH_FOR_A_RATE ? byte->contested : byte->all;
        /* A rare access looks busy in a window that happens to watch nothing busier. */
        if (byte->kept_up && byte->outrun > byte->kept_up)
            runs.reads = runs.writes = 0;
        rates[i] = (HmRates){rate_of(runs.reads, byte->read_traps, runs.length),
                             rate_of(runs.writes, byte->write_traps, runs.length)};
        busiest = MAX(busiest, MAX(rates[i].reads, rates[i].writes));
    }
    for (uint32_t i = 0; busiest > 0 && i < thread->line_size; i++)
        rates[i] = (HmRates){rates[i].reads / busiest, rates[i].writes / busiest};
}
