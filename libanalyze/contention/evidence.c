#include "contention/evidence.h"

#include <string.h>

enum {
    /* Traps this close on two CPUs are a handoff. A trap itself takes some 15 µs. */
    HANDOFF_NANOSECONDS = 200000,
    /* The end of a phase makes one handoff, and a straggler two. */
    HANDOFFS_TO_BOUNCE = 3,
    BOUNCES_TO_CONFIRM = 2,
    OVERLAPS_TO_SUSPECT = 3,
    OVERLAPS_TO_CONFIRM = 8,
    SAMPLES_TO_SUSPECT = 3,
    /* Two windows cover a line's words; the third allows for a thread that was not running. */
    WINDOWS_TO_CLEAR = 3,
    TRAPS_TO_BE_ACTIVE = 8,
    /* A byte is in usual use if it is hit at least a tenth as often as the thread's busiest. */
    USUAL_RATIO = 10,
    EXPOSURE_TO_RULE_OUT = 12,
    EXPOSURE_TO_OVERRULE_TRAPS = 48,
    TRAPS_PER_WATCH_IF_BUSY = 6,
    /* Where bytes are really shared, far more than one handoff in twenty is of the same bytes. */
    HANDOFFS_TO_SHOW_TURNS = 24,
    HANDOFFS_PER_TURN = 20,
    EXPOSED_WRITES_TO_SHOW_TURNS = 16,
    ANSWERS_TO_SHOW_SHARING = 4,
    EXPOSED_WRITES_PER_ANSWER = 4,
    RETURNS_TO_SHOW_SHARING = 4,
    HANDOFFS_PER_MOVED_TASK = 4,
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

/* A thread that gets an address which another has freed shares nothing with that one. */
static bool is_reuse(const HmSighting *earlier, const HmSighting *now)
{
    return now->block && (now->freed || now->block != earlier->block) &&
           (earlier->block_address == now->block_address || hm_spans_overlap(earlier->span, now->block_span));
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
        !is_reuse(other, &now)) {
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

static HmThreadEvidence *find_thread(const HmWatchEvidence *watched, uint32_t thread)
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
    return find_thread(line->watched, thread);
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

    HmThreadEvidence *thread = find_thread(watched, index);
    bool is_new = !thread;
    if (is_new) {
        thread = g_malloc0(sizeof *thread + evidence->line_size * sizeof thread->bytes[0]);
        thread->thread = index;
        g_ptr_array_add(watched->threads, thread);
    }
    if (is_new || thread->window != watch->window) {
        thread->window = watch->window;
        thread->faithful = true;
        memset(thread->watches, 0, sizeof thread->watches);
    }
    thread->watches[watch->slot] = (HmOpenWatch){
        .offset = offset, .size = watch->size, .flags = watch->flags, .traps_left = watch->budget};
    for (HmByteEvidence *byte = thread->bytes + offset; byte < thread->bytes + offset + watch->size; byte++)
        ++*(watch->flags & HM_READ ? &byte->watches : &byte->write_watches);
}

static bool is_just_before_elsewhere(const HmSighting *earlier, const HmSighting *now)
{
    return earlier->thread != now->thread && earlier->cpu != now->cpu &&
           now->time - earlier->time <= HANDOFF_NANOSECONDS && !is_reuse(earlier, now);
}

static void count_same_bytes(HmWatchEvidence *watched, const HmSighting *now)
{
    bool taken = false, returned = false;
    for (const HmSighting *trap = watched->recent_traps; trap < watched->recent_traps + HM_RECENT_TRAPS;
         trap++) {
        if (!hm_spans_overlap(trap->span, now->span))
            continue;
        returned |= taken && trap->thread == now->thread && now->time - trap->time <= HANDOFF_NANOSECONDS;
        taken |= is_just_before_elsewhere(trap, now) && (trap->writes || now->writes);
    }
    watched->same_byte_handoffs += taken;
    watched->same_byte_returns += returned;
}

static bool is_watched_by_rival(const HmWatchEvidence *watched, const HmSighting *now)
{
    for (size_t i = 0; i < HM_RECENT_TRAPS && watched->recent_traps[i].span.size; i++) {
        if (!is_just_before_elsewhere(&watched->recent_traps[i], now))
            continue;
        const HmThreadEvidence *rival = find_thread(watched, watched->recent_traps[i].thread);
        for (const HmOpenWatch *watch = rival->watches; watch < rival->watches + HM_MAX_WATCHES; watch++)
            if (watch->flags & HM_READ && watch->traps_left &&
                hm_spans_overlap((HmSpan){watch->offset, watch->size}, now->span))
                return true;
    }
    return false;
}

/* That nobody takes a write's bytes means something only if somebody could have been seen to. */
static void follow_writes(HmWatchEvidence *watched, const HmSighting *now)
{
    for (HmSighting *write = watched->unanswered; write < watched->unanswered + HM_FOLLOWED_WORDS; write++) {
        if (hm_spans_overlap(write->span, now->span) && is_just_before_elsewhere(write, now)) {
            watched->answered_writes++;
            *write = (HmSighting){0};
        }
    }
    if (now->writes && is_watched_by_rival(watched, now)) {
        watched->exposed_writes++;
        watched->unanswered[now->span.offset / HM_WORD % HM_FOLLOWED_WORDS] = *now;
    }
}

static void count_handoff(HmWatchEvidence *watched, HmThreadEvidence *thread, HmSighting now)
{
    if (now.writes) {
        watched->written = true;
        watched->last_write_time = now.time;
    }
    const HmSighting *last = &watched->recent_traps[0];
    if (watched->window_traps++ == 0) {
        watched->active_windows++;
    } else if (last->thread != now.thread) {
        thread->had_company = find_thread(watched, last->thread)->had_company = true;
        if (is_just_before_elsewhere(last, &now) && watched->written &&
            now.time - watched->last_write_time <= HANDOFF_NANOSECONDS) {
            watched->handoffs++;
            watched->bounced_windows += ++watched->window_handoffs == HANDOFFS_TO_BOUNCE;
        }
    }
    count_same_bytes(watched, &now);
    follow_writes(watched, &now);
    memmove(watched->recent_traps + 1, watched->recent_traps, (HM_RECENT_TRAPS - 1) * sizeof now);
    watched->recent_traps[0] = now;
}

static void add_exposure(HmThreadEvidence *thread)
{
    for (HmOpenWatch *watch = thread->watches; watch < thread->watches + HM_MAX_WATCHES; watch++) {
        if (!(watch->flags & HM_READ))
            continue;
        watch->sharp_exposure += !watch->blurred;
        for (uint32_t i = watch->offset; i < watch->offset + watch->size; i++) {
            thread->bytes[i].exposure++;
            thread->bytes[i].sharp_exposure += !watch->blurred;
        }
    }
}

static void blur(HmThreadEvidence *thread, HmOpenWatch *watch, const HmAccess *access)
{
    uint8_t size = CLAMP(access->size, 1, HM_WORD);
    for (uint32_t i = watch->offset; i < watch->offset + watch->size; i++) {
        HmByteEvidence *byte = &thread->bytes[i];
        byte->sharp_exposure -= watch->sharp_exposure;
        byte->blur = byte->blur ? MIN(byte->blur, size) : size;
        byte->blur_flags |= access->flags & (HM_READ | HM_WRITE);
    }
    watch->sharp_exposure = 0;
    watch->blurred = true;
}

static void add_trap(const HmEvidence *evidence, HmLineEvidence *line, const HmThread *trapped,
                     const HmEvent *event)
{
    const HmAccess *access = &event->trap.access;
    HmThreadEvidence *thread = find_thread(line->watched, trapped->index);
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
    count_handoff(line->watched, thread,
                  in_block(seen, trapped->process, access->address, evidence->line_size));
    bool faithful = thread->faithful && watch->flags & HM_READ;
    if (faithful)
        add_exposure(thread);
    if (--watch->traps_left == 0 && watch->flags & HM_READ)
        thread->faithful = false;

    if (access->flags & HM_UNPLACED) {
        blur(thread, watch, access);
        return;
    }
    /* A wide access fires each watch that it covers, so each trap speaks only for its own watch's bytes. */
    for (uint32_t i = MAX(span.offset, watch->offset);
         i < watch->offset + watch->size && i - span.offset < span.size; i++) {
        thread->bytes[i].traps++;
        thread->bytes[i].write_traps += (access->flags & HM_WRITE) != 0;
        thread->bytes[i].hits += faithful;
    }
}

void hm_evidence_add(HmEvidence *evidence, HmProgram *program, const HmEvent *event)
{
    if (event->kind == HM_EVENT_SAMPLE) {
        add_sample(evidence, program, event);
    } else if (event->kind == HM_EVENT_WATCH || event->kind == HM_EVENT_TRAP) {
        const HmThread *thread = hm_program_thread(program, event->pid, event->tid);
        uint64_t address = event->kind == HM_EVENT_WATCH ? event->watch.address : event->trap.access.address;
        HmKey key =
            hm_program_line(program, hm_program_process(program, event->pid), address, evidence->line_size);
        HmLineEvidence *line = hm_map_get(evidence->lines, key);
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
    bool crowded = line->thread_count == HM_REMEMBERED_THREADS && line->overlaps >= OVERLAPS_TO_CONFIRM;
    if (shown_shared && (watched->bounced_windows >= BOUNCES_TO_CONFIRM || crowded))
        return HM_STANDING_CONTENDED;

    bool sampled_shared =
        line->thread_count >= 2 && line->several_cpus && line->written && line->samples >= SAMPLES_TO_SUSPECT;
    bool bounced = watched && watched->bounced_windows;
    return sampled_shared || bounced || line->moved_at_some_time ? HM_STANDING_SUSPECT : HM_STANDING_QUIET;
}

static bool writes_are_answered(const HmWatchEvidence *watched)
{
    return watched->answered_writes >= ANSWERS_TO_SHOW_SHARING &&
           watched->answered_writes * EXPOSED_WRITES_PER_ANSWER >= watched->exposed_writes;
}

static bool same_bytes_seldom_move(const HmLineEvidence *line)
{
    if (line->watched && line->watched->handoffs >= HANDOFFS_TO_SHOW_TURNS)
        return line->watched->same_byte_handoffs * HANDOFFS_PER_TURN < line->watched->handoffs;
    return line->overlaps >= HANDOFFS_TO_SHOW_TURNS &&
           line->same_byte_overlaps * HANDOFFS_PER_TURN < line->overlaps;
}

HmTurns hm_line_bytes_go_in_turns(const HmLineEvidence *line)
{
    const HmWatchEvidence *watched = line->watched;
    if (!watched || writes_are_answered(watched) || !same_bytes_seldom_move(line))
        return HM_TURNS_NO_SIGN;
    bool shown = watched->exposed_writes >= EXPOSED_WRITES_TO_SHOW_TURNS &&
                 watched->answered_writes * HANDOFFS_PER_TURN < watched->exposed_writes;
    return shown ? HM_TURNS_SHOWN : HM_TURNS_POSSIBLE;
}

bool hm_line_bytes_are_used_at_once(const HmLineEvidence *line)
{
    const HmWatchEvidence *watched = line->watched;
    if (watched && watched->same_byte_returns >= RETURNS_TO_SHOW_SHARING)
        return watched->same_byte_returns * HANDOFFS_PER_TURN >= watched->handoffs;
    return line->overlaps >= OVERLAPS_TO_CONFIRM && 2 * line->same_byte_overlaps > line->overlaps;
}

bool hm_line_bytes_only_follow_tasks(const HmLineEvidence *line)
{
    const HmWatchEvidence *watched = line->watched;
    return watched && watched->handoffs >= HANDOFFS_TO_SHOW_TURNS && !watched->same_byte_returns &&
           !writes_are_answered(watched) &&
           watched->same_byte_handoffs * HANDOFFS_PER_MOVED_TASK < watched->handoffs;
}

bool hm_thread_is_active(const HmThreadEvidence *thread)
{
    return thread->traps >= TRAPS_TO_BE_ACTIVE;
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
