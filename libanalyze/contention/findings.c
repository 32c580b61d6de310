#include "contention/findings.h"

#include <inttypes.h>
#include <string.h>

#include "base/order.h"
#include "base/text.h"
#include "contention/advice.h"
#include "contention/totals.h"

/* Judging is quadratic in the threads, and the most trapped stand for the rest. */
enum {
    MAX_PARTIES = 32
};

static int compare_uses(const void *left, const void *right)
{
    const HmUse *a = left, *b = right;
    return HM_ASCENDING(a->span.offset, b->span.offset)
               ?: HM_ASCENDING(a->thread, b->thread)
               ?: HM_DESCENDING(a->share, b->share)
               ?: HM_ASCENDING(a->code, b->code)
               ?: HM_ASCENDING(a->span.size, b->span.size)
               ?: HM_ASCENDING(a->approximate, b->approximate);
}

/* Whether narrower watches went on to place an access that a wide one could not. */
static bool was_placed_later(const HmMap *uses, const HmUse *vague)
{
    for (size_t i = 0; i < hm_map_size(uses); i++) {
        const HmUse *use = hm_map_value(uses, i);
        if (!use->approximate && use->thread == vague->thread && use->code == vague->code &&
            use->span.offset / HM_WORD == vague->span.offset / HM_WORD)
            return true;
    }
    return false;
}

static void name_thread_and_code(HmUse *use, const HmProgram *program, GStringChunk *strings)
{
    const HmThread *thread = hm_program_thread_by_index(program, use->thread);
    use->pid = thread->pid;
    use->tid = thread->tid;
    use->thread_name = hm_keep(strings, thread->name);
    const HmCode *code = hm_catalog_code(hm_program_catalog(program), use->code);
    if (!code)
        return;
    use->function = hm_name_function(code, strings);
    use->binary = code->binary ? hm_keep(strings, code->binary->path) : NULL;
    use->code_address = code->address;
    use->file = hm_keep(strings, code->file);
    use->source_line = code->line;
}

static void copy_uses(HmLine *line, const HmLineUsage *usage, const HmProgram *program, GStringChunk *strings)
{
    g_autoptr(HmMap) threads = hm_map_new(1, NULL);
    for (size_t i = 0; i < hm_map_size(usage->uses); i++) {
        HmUse use = *(const HmUse *)hm_map_value(usage->uses, i);
        if (use.approximate && was_placed_later(usage->uses, &use))
            continue;
        name_thread_and_code(&use, program, strings);
        g_array_append_val(line->uses, use);
        hm_map_get(threads, (HmKey){0, use.thread});
        line->share += use.share;
        line->samples += use.samples;
    }
    g_array_sort(line->uses, compare_uses);
    line->threads = hm_map_size(threads);
    for (size_t i = 0; i < line->uses->len; i++) {
        const char *object = hm_line_use(line, i)->name.object;
        if (!g_ptr_array_find(line->objects, object, NULL))
            g_ptr_array_add(line->objects, (char *)object);
    }
}

static void clear_party(void *data)
{
    g_array_unref(((HmParty *)data)->holdings);
}

static HmParty make_party(const HmLine *line, const HmThreadEvidence *thread, const HmProfile *profile)
{
    HmParty party = {.thread = thread->thread, .holdings = g_array_new(FALSE, FALSE, sizeof(HmHolding))};
    hm_thread_byte_uses(thread, profile->line_size, party.uses);
    for (size_t i = 0; i < line->uses->len; i++) {
        const HmUse *use = hm_line_use(line, i);
        if (use->thread != party.thread || use->approximate)
            continue;
        party.masks |= (use->flags & HM_MASKED) != 0;
        HmHolding *holdings = (HmHolding *)party.holdings->data;
        size_t at = 0;
        while (at < party.holdings->len && memcmp(&holdings[at].span, &use->span, sizeof use->span) != 0)
            at++;
        if (at == party.holdings->len)
            g_array_append_vals(party.holdings, &(HmHolding){use->span, 0}, 1);
        g_array_index(party.holdings, HmHolding, at).cost += use->share * profile->totals.samples;
    }
    return party;
}

static int compare_by_traps(const void *left, const void *right)
{
    const HmThreadEvidence *a = *(void *const *)left, *b = *(void *const *)right;
    return HM_DESCENDING(a->traps, b->traps) ?: HM_ASCENDING(a->thread, b->thread);
}

/* A thread that only ever had the line to itself, such as the one that set it up, is no party to the fight.
 */
static GArray *make_parties(const HmLine *line, const HmWatchEvidence *watched, const HmProfile *profile)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    bool crowded = watched->threads->len >= HM_REMEMBERED_THREADS;
    for (size_t i = 0; i < watched->threads->len; i++) {
        HmThreadEvidence *thread = watched->threads->pdata[i];
        if (hm_thread_is_active(thread) && (thread->had_company || crowded))
            g_ptr_array_add(threads, thread);
    }
    g_ptr_array_sort(threads, compare_by_traps);

    GArray *parties = g_array_new(FALSE, FALSE, sizeof(HmParty));
    g_array_set_clear_func(parties, clear_party);
    for (size_t i = 0; i < MIN(threads->len, MAX_PARTIES); i++) {
        HmParty party = make_party(line, threads->pdata[i], profile);
        g_array_append_val(parties, party);
    }
    return parties;
}

static const HmUse *example_of(const HmLine *line, const HmPairSide *side)
{
    const HmUse *use = hm_line_use(line, 0);
    while (use->approximate || use->thread != side->thread ||
           memcmp(&use->span, &side->span, sizeof side->span) != 0)
        use++;
    return use;
}

/* Pairs of spans that have the same names, such as two words of one mutex, are one pair of fields. */
static void add_field_pair(HmLine *line, const HmPair *pair)
{
    HmFieldPair named = {example_of(line, &pair->first), example_of(line, &pair->second),
                         pair->second.written, pair->sharing, pair->weight};
    for (size_t i = 0; i < line->pairs->len; i++) {
        HmFieldPair *known = &g_array_index(line->pairs, HmFieldPair, i);
        if (known->first->name.path == named.first->name.path && known->sharing == named.sharing &&
            known->second->name.path == named.second->name.path &&
            known->second_written == named.second_written) {
            known->weight += named.weight;
            return;
        }
    }
    g_array_append_val(line->pairs, named);
}

static int compare_field_pairs(const void *left, const void *right)
{
    const HmFieldPair *a = left, *b = right;
    return HM_DESCENDING(a->weight, b->weight) ?: HM_ASCENDING(a->first, b->first) ?: HM_ASCENDING(a->second, b->second);
}

static void judge_line(HmLine *line, const HmLineEvidence *evidence, const HmProfile *profile)
{
    g_autoptr(GArray) parties = make_parties(line, evidence->watched, profile);
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(HmPair));
    line->sharing = hm_judge(parties, hm_line_bytes_go_in_turns(evidence), pairs);
    for (size_t i = 0; i < pairs->len; i++)
        add_field_pair(line, &g_array_index(pairs, HmPair, i));
    g_array_sort(line->pairs, compare_field_pairs);
}

/* The narrowest name that covers all that is used on the line. */
static const char *make_title(const HmLine *line, GStringChunk *strings)
{
    const HmName *first = &hm_line_use(line, 0)->name, *last = &hm_line_use(line, line->uses->len - 1)->name;
    if (line->objects->len > 1) {
        g_autoptr(GString) names = g_string_new(NULL);
        for (size_t i = 0; i < line->objects->len; i++)
            g_string_append_printf(names, "%s%s", i ? ", " : "", (const char *)line->objects->pdata[i]);
        return hm_keep(strings, names->str);
    }
    if (first->path == last->path || first->by == HM_NAMED_BY_MAPPING)
        return first->path;
    if (first->by == HM_NAMED_BY_SYMBOL)
        return first->object_size <= HM_MAX_LINE_SIZE ? first->object : first->path;
    if (first->array && first->array == last->array && first->index != last->index)
        return hm_keep_printf(strings, "%s[%" PRIu64 "..%" PRIu64 "]", first->array, first->index,
                              last->index);
    return first->element == last->element ? first->element : first->object;
}

/* Decoding does not follow calls, so a store cannot be blamed for the lock that the next function takes. */
static void find_later_atomics(HmLine *line, const HmProfile *profile, const HmProgram *program,
                               const HmUsage *usage)
{
    g_autoptr(HmMap) storing = hm_map_new(1, NULL);
    for (size_t i = 0; i < line->uses->len; i++)
        if (hm_line_use(line, i)->writes && !(hm_line_use(line, i)->flags & HM_ATOMIC))
            hm_map_get(storing, (HmKey){0, hm_line_use(line, i)->thread});
    line->has_plain_stores = hm_map_size(storing) > 0;
    uint32_t code;
    line->later_atomics_share = hm_usage_uncontended_atomics(usage, storing, &code);
    line->later_atomics_function =
        hm_name_function(hm_catalog_code(hm_program_catalog(program), code), profile->strings);
}

static HmLine *make_line(const HmProfile *profile, const HmProgram *program, const HmLineEvidence *evidence,
                         const HmLineUsage *usage)
{
    HmLine *line = hm_line_new();
    line->pid = usage->pid;
    line->address = usage->address;
    line->mapping = usage->mapping;
    line->shared_mapping = usage->shared_mapping;
    line->deferred_share = usage->deferred_share;
    line->probed_share = usage->probed_share;
    line->cpus = hm_map_size(usage->cpus);
    if (evidence->watched) {
        line->windows = evidence->watched->windows;
        line->bounced_windows = evidence->watched->bounced_windows;
    }
    line->moved = line->bounced_windows || hm_line_standing(evidence) == HM_STANDING_CONTENDED;
    copy_uses(line, usage, program, profile->strings);
    line->title = make_title(line, profile->strings);
    if (evidence->watched && hm_line_standing(evidence) == HM_STANDING_CONTENDED)
        judge_line(line, evidence, profile);
    return line;
}

static int compare_lines(const void *left, const void *right)
{
    const HmLine *a = *(void *const *)left, *b = *(void *const *)right;
    return HM_DESCENDING(a->share, b->share) ?: HM_ASCENDING(a->sharing == HM_SHARING_UNCONFIRMED, b->sharing == HM_SHARING_UNCONFIRMED)
               ?: HM_ASCENDING(a->pid, b->pid)
               ?: HM_ASCENDING(a->address, b->address)
               ?: strcmp(a->title, b->title);
}

void hm_collect_findings(HmProfile *profile, const HmProgram *program, const HmEvidence *evidence,
                         const HmUsage *usage)
{
    const HmMap *known = hm_evidence_lines(evidence), *used = hm_usage_lines(usage);
    for (size_t i = 0; i < hm_map_size(used); i++) {
        const HmLineUsage *seen = hm_map_value(used, i);
        HmLine *line = make_line(profile, program, hm_map_find(known, seen->key), seen);
        find_later_atomics(line, profile, program, usage);
        hm_advise(line, profile);
        g_ptr_array_add(profile->lines, line);
    }
    g_ptr_array_sort(profile->lines, compare_lines);

    HmTotals *totals = &profile->totals;
    for (size_t i = 0; i < profile->lines->len; i++) {
        HmLine *line = profile->lines->pdata[i];
        line->id = i + 1;
        if (line->sharing == HM_SHARING_UNCONFIRMED) {
            totals->suspect_lines++;
        } else {
            totals->contended_lines++;
            totals->contended_share += line->share;
        }
    }
    for (size_t i = 0; i < hm_map_size(known); i++) {
        totals->cleared_lines += hm_line_is_cleared(hm_map_value(known, i));
        totals->lines_in_turns += hm_line_standing(hm_map_value(known, i)) == HM_STANDING_IN_TURNS;
    }
    hm_total_fields(profile, usage);
}
