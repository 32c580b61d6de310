#include "contention/evidence.h"

#include <string.h>

#include "contention/handoffs.h"

enum {
    BOUNCES_TO_CONFIRM = 2,
    OVERLAPS_TO_SUSPECT = 3,
    SAMPLES_TO_SUSPECT = 3,
    /* Two windows cover a line's words; the third allows for a thread that was not running. */
    WINDOWS_TO_CLEAR = 3,
    TRAPS_TO_BE_ACTIVE = 8,
    /* A byte is in usual use if it is hit at least a tenth as often as the thread's busiest. */
    USUAL_RATIO = 10,
    EXPOSURE_TO_RULE_OUT = 12,
    EXPOSURE_TO_OVERRULE_TRAPS = 48,
    TRAPS_PER_WATCH_IF_BUSY = 6,
};

typedef struct {
    HmKey line;
    uint32_t cpu;
    uint64_t time;
} LastSample;

struct HmEvidence {
    uint32_t line_size;
    uint64_t sample_period;
    HmMap *lines;
    HmMap *last_samples; /* by thread */
};

static void clear_line(void *data)
{
    HmLineEvidence *line = data;
    if (line->watched)
        g_ptr_array_unref(line->watched->threads);
    g_free(line->watched);
}

HmEvidence *hm_evidence_new(uint32_t line_size, uint64_t sample_period)
{
    HmEvidence *evidence = g_new(HmEvidence, 1);
    *evidence = (HmEvidence){line_size, sample_period, hm_map_new(sizeof(HmLineEvidence), clear_line),
                             hm_map_new(sizeof(LastSample), NULL)};
    return evidence;
}

void hm_evidence_free(HmEvidence *evidence)
{
    if (!evidence)
        return;
    hm_map_free(evidence->lines);
    hm_map_free(evidence->last_samples);
    g_free(evidence);
}

HmMap *hm_evidence_lines(const HmEvidence *evidence)
{
    return evidence->lines;
}

static void remember_thread(HmLineEvidence *line, uint32_t thread)
{
    for (uint32_t i = 0; i < line->thread_count; i++)
        if (line->threads[i] == thread)
            return;
    if (line->thread_count < HM_REMEMBERED_THREADS)
        line->threads[line->thread_count++] = thread;
}

static HmSighting in_block(HmSighting seen, const HmProcess *process, uint64_t address, uint32_t line_size)
{
    const HmBlock *block = hm_block_lately_at(process->blocks, address, seen.time);
    if (block) {
        uint64_t line = address - address % line_size,
                 start = CLAMP(block->address, line, line + line_size) - line;
        seen.freed = block->ended != HM_STILL_LIVE;
        seen.block = block->id;
        seen.block_address = block->address;
        seen.block_span =
            (HmSpan){start, CLAMP(block->address + block->size, line, line + line_size) - line - start};
    }
    return seen;
}

/*
 * The clock runs only while its thread does. Two samples one period apart on the same line and CPU therefore
 * mean that the thread kept at it, and another CPU's sample between them was at the same time.
 */
static void add_line_sample(HmEvidence *evidence, HmKey key, HmSighting now)
{
    HmLineEvidence *line = hm_map_get(evidence->lines, key);
    LastSample *own = hm_map_get(evidence->last_samples, (HmKey){0, now.thread});
    const HmSighting *other = &line->last_sample;
    bool kept_at_it = hm_key_equal(own->line, key) && own->cpu == now.cpu &&
                      now.time - own->time <= evidence->sample_period + evidence->sample_period / 4;
    if (kept_at_it && other->thread != now.thread && other->cpu != now.cpu && (now.writes || other->writes) &&
        !hm_sighting_is_reuse(other, &now)) {
        line->overlaps++;
        line->same_byte_overlaps += hm_spans_overlap(now.span, other->span);
    }
    line->samples++;
    *own = (LastSample){key, now.cpu, now.time};
}

static void add_sample(HmEvidence *evidence, HmProgram *program, const HmEvent *event)
{
    const HmAccesses *accesses = &event->sample.accesses;
    const HmProcess *process = hm_program_process(program, event->pid);
    uint32_t thread = hm_program_thread(program, event->pid, event->tid)->index;

    struct {
        HmKey key;
        HmSighting seen;
        bool blamed;
    } touched[HM_MAX_ACCESSES];
    uint32_t count = 0;
    for (uint32_t i = 0; i < accesses->count; i++) {
        const HmAccess *access = &accesses->items[i];
        if (access->flags & HM_UNPLACED)
            continue;
        HmKey key = hm_program_line(program, process, access->address, evidence->line_size);
        uint32_t at = 0;
        while (at < count && !hm_key_equal(touched[at].key, key))
            at++;
        HmSighting seen = {.thread = thread,
                           .cpu = event->sample.cpu,
                           .time = event->time,
                           .span = {access->address % evidence->line_size, MAX(access->size, 1)}};
        if (at == count)
            touched[count++] = (typeof(touched[0])){
                .key = key, .seen = in_block(seen, process, access->address, evidence->line_size)};
        touched[at].seen.writes |= (access->flags & HM_WRITE) != 0;
        touched[at].blamed |= access->role != HM_ROLE_NEARBY;
    }

    /* Backwards, so that the thread is left on the line most to blame. */
    for (uint32_t i = count; i-- > 0;) {
        if (touched[i].blamed)
            add_line_sample(evidence, touched[i].key, touched[i].seen);
        HmLineEvidence *line = hm_map_get(evidence->lines, touched[i].key);
        line->several_cpus |= line->thread_count && line->last_sample.cpu != event->sample.cpu;
        line->written |= touched[i].seen.writes;
        remember_thread(line, thread);
        line->last_sample = touched[i].seen;
    }
}

HmThreadEvidence *hm_watched_thread(const HmWatchEvidence *watched, uint32_t thread)
{
    for (size_t i = watched ? watched->threads->len : 0; i-- > 0;) {
        HmThreadEvidence *candidate = watched->threads->pdata[i];
        if (candidate->thread == thread)
            return candidate;
    }
    return NULL;
}

const HmThreadEvidence *hm_line_thread(const HmLineEvidence *line, uint32_t thread)
{
    return hm_watched_thread(line->watched, thread);
}

static void add_watch(const HmEvidence *evidence, HmLineEvidence *line, uint32_t index,
                      const HmWatchEvent *watch)
{
    uint32_t offset = watch->address % evidence->line_size;
    if (watch->slot >= HM_MAX_WATCHES || !watch->size || watch->size > evidence->line_size - offset)
        return;
    if (!line->watched) {
        line->watched = g_new0(HmWatchEvidence, 1);
        line->watched->threads = g_ptr_array_new_with_free_func(g_free);
    }
    HmWatchEvidence *watched = line->watched;
    if (!watched->windows || watched->window != watch->window) {
        watched->windows++;
        watched->window = watch->window;
        watched->window_traps = watched->window_handoffs = 0;
    }

    HmThreadEvidence *thread = hm_watched_thread(watched, index);
    bool is_new = !thread;
    if (is_new) {
        thread = g_malloc0(sizeof *thread + evidence->line_size * sizeof thread->bytes[0]);
        thread->thread = index;
        g_ptr_array_add(watched->threads, thread);
    }
    if (is_new || thread->window != watch->window) {
        thread->window = watch->window;
        thread->faithful = true;
        thread->was_stuck = false;
        memset(thread->watches, 0, sizeof thread->watches);
    }
    thread->watches[watch->slot] = (HmOpenWatch){
        .offset = offset, .size = watch->size, .flags = watch->flags, .traps_left = watch->budget};
    for (HmByteEvidence *byte = thread->bytes + offset; byte < thread->bytes + offset + watch->size; byte++)
        ++*(watch->flags & HM_READ ? &byte->watches : &byte->write_watches);
}

/* A retry is no further access, so it dilutes no rate. */
static void add_exposure(HmThreadEvidence *thread, bool is_retry)
{
    for (HmOpenWatch *watch = thread->watches; watch < thread->watches + HM_MAX_WATCHES; watch++) {
        if (!(watch->flags & HM_READ))
            continue;
        watch->sharp_exposure += !watch->blurred;
        for (uint32_t i = watch->offset; i < watch->offset + watch->size; i++) {
            thread->bytes[i].exposure += !is_retry;
            thread->bytes[i].sharp_exposure += !watch->blurred;
        }
    }
}

/* None of the watch's silence in this window is to count, before or after. */
static void take_back_exposure(HmThreadEvidence *thread, HmOpenWatch *watch)
{
    for (uint32_t i = watch->offset; i < watch->offset + watch->size; i++)
        thread->bytes[i].sharp_exposure -= watch->sharp_exposure;
    watch->sharp_exposure = 0;
    watch->blurred = true;
}

static void blur(HmThreadEvidence *thread, HmOpenWatch *watch, const HmAccess *access)
{
    uint8_t size = CLAMP(access->size, 1, HM_WORD);
    for (uint32_t i = watch->offset; i < watch->offset + watch->size; i++) {
        HmByteEvidence *byte = &thread->bytes[i];
        byte->blur = byte->blur ? MIN(byte->blur, size) : size;
        byte->blur_flags |= access->flags & (HM_READ | HM_WRITE);
    }
    take_back_exposure(thread, watch);
}

static void add_trap(const HmEvidence *evidence, HmLineEvidence *line, const HmThread *trapped,
                     const HmEvent *event)
{
    const HmAccess *access = &event->trap.access;
    HmThreadEvidence *thread = hm_watched_thread(line->watched, trapped->index);
    if (!thread || thread->window != event->trap.window || event->trap.slot >= HM_MAX_WATCHES)
        return;
    HmOpenWatch *watch = &thread->watches[event->trap.slot];
    if (!watch->traps_left)
        return;

    thread->traps++;
    HmSpan span = {access->address % evidence->line_size,
                   access->flags & HM_UNPLACED ? watch->size : access->size};
    HmSighting seen = {.thread = trapped->index,
                       .cpu = event->trap.cpu,
                       .time = event->time,
                       .span = span,
                       .writes = access->flags & HM_WRITE};
    hm_handoffs_add(line->watched, thread,
                    in_block(seen, trapped->process, access->address, evidence->line_size));
    bool faithful = thread->faithful && watch->flags & HM_READ;
    bool is_retry = watch->is_stuck && access->flags & HM_EXCLUSIVE;
    if (faithful)
        add_exposure(thread, is_retry);
    /* A stuck thread touches nothing else, so only a watch that stays silent has shown anything. */
    watch->is_stuck |= (access->flags & HM_EXCLUSIVE) != 0;
    thread->was_stuck |= watch->is_stuck;
    if (thread->was_stuck)
        take_back_exposure(thread, watch);
    if (--watch->traps_left == 0 && watch->flags & HM_READ)
        thread->faithful = false;

    if (access->flags & HM_UNPLACED) {
        blur(thread, watch, access);
        return;
    }
    if (is_retry)
        return;
    /* A wide access fires each watch that it covers, so each trap speaks only for its own watch's bytes. */
    for (uint32_t i = MAX(span.offset, watch->offset);
         i < watch->offset + watch->size && i - span.offset < span.size; i++) {
        thread->bytes[i].traps++;
        thread->bytes[i].write_traps += (access->flags & HM_WRITE) != 0;
        thread->bytes[i].hits += faithful;
    }
}

static bool is_thread_kept(HmKey key, G_GNUC_UNUSED void *value, void *program)
{
    return hm_program_thread_by_index(program, key.low)->tid != 0;
}

/* The latest stay in any case, since the line's standing rests on them. */
static void drop_forgotten_threads(HmWatchEvidence *watched, const HmProgram *program)
{
    enum {
        LATEST = 32
    };
    for (size_t i = watched ? watched->threads->len - MIN(watched->threads->len, LATEST) : 0; i-- > 0;)
        if (!hm_program_thread_by_index(program, ((HmThreadEvidence *)watched->threads->pdata[i])->thread)
                 ->tid)
            g_ptr_array_remove_index(watched->threads, i);
}

void hm_evidence_add(HmEvidence *evidence, HmProgram *program, const HmEvent *event)
{
    if (event->kind == HM_EVENT_SAMPLE) {
        hm_map_sweep(evidence->last_samples, is_thread_kept, program);
        add_sample(evidence, program, event);
    } else if (event->kind == HM_EVENT_WATCH || event->kind == HM_EVENT_TRAP) {
        const HmThread *thread = hm_program_thread(program, event->pid, event->tid);
        uint64_t address = event->kind == HM_EVENT_WATCH ? event->watch.address : event->trap.access.address;
        HmKey key =
            hm_program_line(program, hm_program_process(program, event->pid), address, evidence->line_size);
        HmLineEvidence *line = hm_map_get(evidence->lines, key);
        if (event->kind == HM_EVENT_WATCH && !event->watch.slot && hm_program_keeps_only_the_present(program))
            drop_forgotten_threads(line->watched, program);
        if (event->kind == HM_EVENT_WATCH)
            add_watch(evidence, line, thread->index, &event->watch);
        else
            add_trap(evidence, line, thread, event);
    }
}

static uint32_t trapping_threads(const HmWatchEvidence *watched)
{
    uint32_t count = 0;
    for (size_t i = 0; watched && i < watched->threads->len; i++)
        count += ((const HmThreadEvidence *)watched->threads->pdata[i])->traps > 0;
    return count;
}

bool hm_line_is_cleared(const HmLineEvidence *line)
{
    return line->watched && line->watched->active_windows >= WINDOWS_TO_CLEAR &&
           !line->watched->bounced_windows && line->overlaps < OVERLAPS_TO_SUSPECT;
}

HmStanding hm_line_standing(const HmLineEvidence *line)
{
    const HmWatchEvidence *watched = line->watched;
    bool shown_shared = watched && watched->written && trapping_threads(watched) >= 2;
    if (hm_line_is_cleared(line))
        return shown_shared ? HM_STANDING_IN_TURNS : HM_STANDING_QUIET;

    /* Among many threads a window seldom catches the two that are running, and samples must show the timing.
     */
    bool crowded = line->thread_count == HM_REMEMBERED_THREADS && line->overlaps >= HM_OVERLAPS_TO_CONFIRM;
    if (shown_shared && (watched->bounced_windows >= BOUNCES_TO_CONFIRM || crowded))
        return HM_STANDING_CONTENDED;

    bool sampled_shared =
        line->thread_count >= 2 && line->several_cpus && line->written && line->samples >= SAMPLES_TO_SUSPECT;
    bool bounced = watched && watched->bounced_windows;
    return sampled_shared || bounced || line->moved_at_some_time ? HM_STANDING_SUSPECT : HM_STANDING_QUIET;
}

bool hm_thread_is_active(const HmThreadEvidence *thread)
{
    return thread->traps >= TRAPS_TO_BE_ACTIVE;
}

bool hm_thread_is_party(const HmWatchEvidence *watched, const HmThreadEvidence *thread)
{
    bool crowded = watched->threads->len >= HM_REMEMBERED_THREADS;
    return hm_thread_is_active(thread) && (thread->had_company || crowded);
}

bool hm_thread_leaves_alone(const HmThreadEvidence *thread, uint32_t offset)
{
    const HmByteEvidence *byte = &thread->bytes[offset];
    return !byte->traps && !byte->blur && byte->sharp_exposure >= EXPOSURE_TO_RULE_OUT;
}

static double hit_rate(const HmByteEvidence *byte)
{
    return byte->exposure ? (double)byte->hits / byte->exposure : 0;
}

static HmByteUse byte_use(const HmByteEvidence *byte, double busiest)
{
    /* A lock is written once for each burst of work on its data, so busy writes count whatever their ratio.
     */
    uint32_t watches = byte->watches + byte->write_watches;
    bool written_busily = byte->write_traps >= TRAPS_PER_WATCH_IF_BUSY * MAX(watches, 2);
    if (written_busily)
        return HM_BYTE_WRITTEN;
    if (byte->hits >= 2 && hit_rate(byte) * USUAL_RATIO >= busiest)
        return byte->write_traps * USUAL_RATIO >= byte->traps ? HM_BYTE_WRITTEN : HM_BYTE_READ;

    bool trapped_busily = byte->traps >= TRAPS_PER_WATCH_IF_BUSY * MAX(watches, 1);
    if (byte->sharp_exposure >= (trapped_busily ? EXPOSURE_TO_OVERRULE_TRAPS : EXPOSURE_TO_RULE_OUT))
        return HM_BYTE_UNUSED;
    return byte->blur ? HM_BYTE_MAYBE : HM_BYTE_UNKNOWN;
}

void hm_thread_byte_uses(const HmThreadEvidence *thread, uint32_t line_size, uint8_t *uses)
{
    double busiest = 0;
    for (uint32_t i = 0; i < line_size; i++)
        if (thread->bytes[i].hits >= 2)
            busiest = MAX(busiest, hit_rate(&thread->bytes[i]));
    for (uint32_t i = 0; i < line_size; i++)
        uses[i] = byte_use(&thread->bytes[i], busiest);
}
