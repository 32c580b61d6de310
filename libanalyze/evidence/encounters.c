#include "evidence/encounters.h"

#include <math.h>

#include "base/order.h"
#include "evidence/handoffs.h"

enum {
    /* With so many traps close together and no rival's among them, all but the first found the line at hand.
     */
    TRAPS_IF_BUSY = 6,
    TRAPS_TO_BE_A_RIVAL = 3,
    CALM_WINDOWS_TO_BE_QUIET = 3,
    /* One thread may still be in a phase that the other has left. */
    CALM_WINDOWS_PER_MEETING = 6,
    MOST_KEPT = 1024, /* of one window's traps or watches; the recorder makes fewer */
};

/* A window can miss a rival that is there. An instruction is quiet only if so many misses are this unlikely.
 */
#define CHANCE_OF_MISSES 0.02

typedef struct {
    HmSighting seen;
    uint32_t code;
} Trap;

typedef struct {
    uint32_t thread, slot, traps_left;
    bool shows_writes, shows_reads; /* it is on bytes that its thread is known to use so */
    uint64_t spent;                 /* the time; UINT64_MAX while it is not */
} Watch;

typedef struct {
    uint32_t met, calm;               /* windows */
    uint32_t met_window, calm_window; /* the last of each, counted from 1 */
} CodeTally;

struct HmEncounters {
    const HmLineEvidence *evidence;
    uint32_t line_size;
    uint32_t window, window_count;
    GArray *watches, *traps; /* of that window */
    GArray *results;
    HmMap *codes;
    double best_meeting_rate; /* of any instruction */
};

HmEncounters *hm_encounters_new(const HmLineEvidence *evidence, uint32_t line_size)
{
    HmEncounters *encounters = g_new(HmEncounters, 1);
    *encounters = (HmEncounters){.evidence = evidence,
                                 .line_size = line_size,
                                 .watches = g_array_new(FALSE, FALSE, sizeof(Watch)),
                                 .traps = g_array_new(FALSE, FALSE, sizeof(Trap)),
                                 .results = g_array_new(FALSE, FALSE, sizeof(HmWindowResult)),
                                 .codes = hm_map_new(sizeof(CodeTally), NULL)};
    return encounters;
}

void hm_encounters_free(HmEncounters *encounters)
{
    g_array_unref(encounters->watches);
    g_array_unref(encounters->traps);
    g_array_unref(encounters->results);
    hm_map_free(encounters->codes);
    g_free(encounters);
}

/* Whether a rival's access at that moment would have trapped. */
static bool rival_was_watched(const HmEncounters *encounters, const HmSighting *seen)
{
    for (size_t i = 0; i < encounters->watches->len; i++) {
        const Watch *watch = &g_array_index(encounters->watches, Watch, i);
        if (watch->thread != seen->thread && watch->spent > seen->time &&
            (watch->shows_writes || (seen->writes && watch->shows_reads)))
            return true;
    }
    return false;
}

typedef struct {
    bool has_rival, has_close_rival, is_busy;
    /* A rival that only comes just before an instruction's run, or just after it, marks the border of a
     * phase. */
    bool alternates;
} Company;

static Company company_of(const HmEncounters *encounters, const Trap *trap)
{
    const HmSighting *seen = &trap->seen;
    Company company = {0};
    uint32_t own_traps = 0;
    bool rival_before = false, rival_after = false;
    for (const Trap *next = (const Trap *)encounters->traps->data;
         next < (const Trap *)encounters->traps->data + encounters->traps->len; next++) {
        const HmSighting *other = &next->seen;
        bool is_close = MAX(other->time, seen->time) - MIN(other->time, seen->time) <= HM_HANDOFF_NANOSECONDS;
        bool is_rival = other->thread != seen->thread && (other->writes || seen->writes);
        own_traps += is_close && other->thread == seen->thread;
        company.has_rival |= is_rival;
        rival_before |= is_rival && is_close && next < trap;
        rival_after |= is_rival && is_close && next > trap;
        company.alternates |=
            rival_after && (rival_before || (other->thread == seen->thread && next->code == trap->code));
    }
    company.has_close_rival = rival_before || rival_after;
    company.is_busy = own_traps >= TRAPS_IF_BUSY;
    return company;
}

static void close_window(HmEncounters *encounters)
{
    uint32_t window = ++encounters->window_count;
    bool met_rival = false, any_busy = false;
    for (size_t i = 0; i < encounters->traps->len; i++) {
        const Trap *trap = &g_array_index(encounters->traps, Trap, i);
        Company company = company_of(encounters, trap);
        met_rival |= company.has_rival;
        any_busy |= company.is_busy;
        CodeTally *code = hm_map_get(encounters->codes, (HmKey){0, trap->code});
        if (company.alternates && code->met_window != window) {
            code->calm -= code->calm_window == window;
            code->met++;
            code->met_window = window;
        } else if (!company.has_close_rival && code->met_window != window && code->calm_window != window &&
                   company.is_busy && rival_was_watched(encounters, &trap->seen)) {
            code->calm++;
            code->calm_window = window;
        }
    }
    if (met_rival || any_busy)
        g_array_append_vals(
            encounters->results,
            (&(HmWindowResult){g_array_index(encounters->traps, Trap, 0).seen.time, met_rival}), 1);
    g_array_set_size(encounters->traps, 0);
    g_array_set_size(encounters->watches, 0);
}

static void add_watch(HmEncounters *encounters, uint32_t thread, const HmWatchEvent *event)
{
    if (event->window != encounters->window)
        close_window(encounters);
    encounters->window = event->window;
    Watch watch = {.thread = thread, .slot = event->slot, .traps_left = event->budget, .spent = UINT64_MAX};
    const HmThreadEvidence *known = hm_line_thread(encounters->evidence, thread);
    uint32_t offset = event->address % encounters->line_size;
    for (uint32_t at = offset; known && at - offset < event->size && at < encounters->line_size; at++) {
        watch.shows_writes |= known->bytes[at].write_traps >= TRAPS_TO_BE_A_RIVAL;
        watch.shows_reads |= known->bytes[at].traps >= TRAPS_TO_BE_A_RIVAL && event->flags & HM_READ;
    }
    if (encounters->watches->len < MOST_KEPT)
        g_array_append_val(encounters->watches, watch);
}

static void add_trap(HmEncounters *encounters, Trap trap, const HmTrapEvent *event)
{
    if (event->window != encounters->window || encounters->traps->len == MOST_KEPT)
        return;
    g_array_append_val(encounters->traps, trap);
    for (size_t i = 0; i < encounters->watches->len; i++) {
        Watch *watch = &g_array_index(encounters->watches, Watch, i);
        if (watch->thread == trap.seen.thread && watch->slot == event->slot && --watch->traps_left == 0)
            watch->spent = trap.seen.time;
    }
}

void hm_encounters_add(HmEncounters *encounters, HmProgram *program, const HmEvent *event)
{
    const HmAccess *access = &event->trap.access;
    if (event->kind == HM_EVENT_WATCH)
        add_watch(encounters, hm_program_thread(program, event->pid, event->tid)->index, &event->watch);
    else
        add_trap(encounters,
                 (Trap){hm_sighting_of(program, event, access, encounters->line_size), access->code},
                 &event->trap);
}

void hm_encounters_add_calm(HmEncounters *encounters, uint64_t time)
{
    g_array_append_vals(encounters->results, &(HmWindowResult){.time = time}, 1);
}

static int compare_results(const void *left, const void *right)
{
    return HM_ASCENDING(((const HmWindowResult *)left)->time, ((const HmWindowResult *)right)->time);
}

const GArray *hm_encounters_finish(HmEncounters *encounters)
{
    close_window(encounters);
    for (size_t i = 0; i < hm_map_size(encounters->codes); i++) {
        const CodeTally *code = hm_map_value(encounters->codes, i);
        /* As if it had also missed once, so that a short run of luck is no certainty. */
        encounters->best_meeting_rate =
            MAX(encounters->best_meeting_rate, code->met / (code->met + code->calm + 1.0));
    }
    g_array_sort(encounters->results, compare_results);
    return encounters->results;
}

bool hm_encounters_code_is_quiet(const HmEncounters *encounters, uint32_t code)
{
    const CodeTally *tally = hm_map_find(encounters->codes, (HmKey){0, code});
    return tally && tally->calm >= CALM_WINDOWS_TO_BE_QUIET &&
           tally->met * CALM_WINDOWS_PER_MEETING <= tally->calm &&
           pow(1 - encounters->best_meeting_rate, tally->calm - tally->met) <= CHANCE_OF_MISSES;
}
