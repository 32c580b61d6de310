#include "contention/advice.h"

#include <inttypes.h>

#include "contention/allocations.h"
#include "contention/scan.h"

#define ONE_FIELD_PART 0.9

static const HmFieldPair *heaviest_pair(const HmLine *line, HmSharing sharing)
{
    for (size_t i = 0; i < line->pairs->len; i++)
        if (g_array_index(line->pairs, HmFieldPair, i).sharing == sharing)
            return &g_array_index(line->pairs, HmFieldPair, i);
    return NULL;
}

static bool writes_to_array_like(const HmUse *use, const HmUse *example)
{
    return use->thread == example->thread && use->name.array == example->name.array &&
           use->flags & HM_WRITE && !use->approximate && use->threads <= 1;
}

/* Whether the thread of `own` writes several elements of its array, and the thread of `rival` none of those.
 */
static bool owns_several(const HmLine *line, const HmUse *own, const HmUse *rival)
{
    g_autoptr(HmMap) written = hm_map_new(1, NULL);
    bool is_wide = false;
    for (size_t i = 0; i < line->uses->len; i++) {
        const HmUse *use = hm_line_use(line, i);
        if (writes_to_array_like(use, own)) {
            hm_map_get(written, (HmKey){0, use->name.index});
            is_wide |= use->span.size > use->name.stride;
        }
    }
    for (size_t i = 0; i < line->uses->len; i++) {
        const HmUse *use = hm_line_use(line, i);
        if (writes_to_array_like(use, rival) && hm_map_find(written, (HmKey){0, use->name.index}))
            return false;
    }
    return is_wide || hm_map_size(written) > 1;
}

static void advise_on_elements(HmLine *line, const HmProfile *profile, const HmFieldPair *pair)
{
    const HmName *element = &pair->first->name;
    uint32_t size = profile->line_size;
    uint64_t padded = (element->stride + size - 1) / size * size;
    if (padded == element->stride)
        HM_ADVISE(line, profile,
                  "Try: align %s to %u bytes. Each %s fills whole lines, but the array begins %" PRIu64
                  " bytes into one.",
                  element->array, size, element->array_type, element->array_address % size);
    else if (!line->tasks_move &&
             (owns_several(line, pair->first, pair->second) || owns_several(line, pair->second, pair->first)))
        HM_ADVISE(line, profile,
                  "Try: divide %s among the threads in runs of whole %u-byte lines. A thread writes several "
                  "of its elements, so they need no line each.",
                  element->array, size);
    else
        HM_ADVISE(line, profile,
                  "Try: a line for each %s in %s (_Alignas(%u); %" PRIu64 " -> %" PRIu64 " bytes each).",
                  element->array_type, element->array, size, element->stride, padded);
}

static const char *naming_hint(const HmLine *line, const HmName *name)
{
    if (name->by == HM_NAMED_BY_TABLE)
        return "";
    if (name->block.kind == HM_BLOCK_HEAP)
        return " A layout table and --heap-type would name the fields.";
    bool may_be_allocated = name->by == HM_NAMED_BY_MAPPING && *name->object == '[' &&
                            !line->shared_mapping && !line->tasks_move && !line->allocations->len;
    return may_be_allocated ? " A layout table would name the fields, and record --heap the object."
                            : " A layout table would name the fields.";
}

static void advise_on_false_sharing(HmLine *line, const HmProfile *profile, const HmFieldPair *pair)
{
    const HmName *first = &pair->first->name, *second = &pair->second->name;
    uint32_t size = profile->line_size;
    if (pair->second_written)
        HM_ADVISE(line, profile, "Different threads write %s and %s, which only share the line.", first->path,
                  second->path);
    else
        HM_ADVISE(
            line, profile,
            "Each write to %s takes the line from a thread that reads %s and has no use for that write.",
            first->path, second->path);

    if (hm_advise_on_allocations(line, pair, profile))
        return;
    if (first->array && first->array == second->array && first->index != second->index)
        advise_on_elements(line, profile, pair);
    else if (first->by != HM_NAMED_BY_MAPPING && first->object != second->object)
        HM_ADVISE(line, profile,
                  "Try: _Alignas(%u) on both %s and %s. They are separate objects that lie side by side.",
                  size, first->object, second->object);
    else if (first->field && second->field && first->path != second->path)
        HM_ADVISE(line, profile, "Try: move %s and %s onto different lines (_Alignas(%u) on the later one).",
                  first->path, second->path, size);
    else
        HM_ADVISE(line, profile, "Try: put them on different %u-byte lines.%s", size,
                  naming_hint(line, first));
}

/* The field that nearly all the true sharing is about, if there is one. */
static const char *sole_field(const HmLine *line, const HmFieldPair *heaviest)
{
    const char *path = heaviest->first->name.path;
    double own = 0, all = 0;
    for (size_t i = 0; i < line->pairs->len; i++) {
        const HmFieldPair *pair = &g_array_index(line->pairs, HmFieldPair, i);
        if (pair->sharing != HM_SHARING_TRUE)
            continue;
        all += pair->weight;
        bool spans_fields = pair->first->name.last_path || pair->second->name.last_path;
        if (pair->first->name.path == path && pair->second->name.path == path && !spans_fields)
            own += pair->weight;
    }
    return own >= ONE_FIELD_PART * all ? path : NULL;
}

static void advise_on_true_sharing(HmLine *line, const HmProfile *profile, const HmFieldPair *pair,
                                   bool scanned)
{
    const char *field = sole_field(line, pair);
    const char *remedy =
        pair->second_written
            ? "Try: use it less often, by batching the work or giving each thread its own."
            : "Try: write it less often, skipping stores that change nothing, or read it less often.";
    if (line->sharing == HM_SHARING_MIXED)
        HM_ADVISE(line, profile,
                  "The threads also really share %s, and padding leaves that traffic as it is.",
                  pair->first->name.path);
    else if (field)
        HM_ADVISE(line, profile, "The threads really share this one field, %s. Padding will not help. %s",
                  field, remedy);
    else if (scanned)
        HM_ADVISE(line, profile, "The reader wants what the writers store, so the line must move. %s",
                  remedy);
    else
        HM_ADVISE(
            line, profile,
            "The threads really share several fields here, chiefly %s, and use them together. Moving them "
            "apart means more lines to fetch, and may gain or lose: measure it. %s",
            pair->first->name.path, remedy);
}

static void price_scan(HmLine *line, const HmProfile *profile, const HmScan *scan)
{
    const HmUse *reader = scan->reader;
    g_autofree char *slots =
        scan->whole_array ? g_strdup_printf("all %" PRIu64 " elements of %s", scan->slots, reader->name.array)
                          : g_strdup_printf("the %" PRIu64 " slots seen here", scan->slots);
    HM_ADVISE(line, profile,
              "Padding has a price: %s scans the slots. A scan of %s reads %" PRIu64
              " line%s now, and %" PRIu64 " with a line for each.",
              reader->function ?: "a thread", slots, scan->lines_now, hm_plural(scan->lines_now),
              scan->lines_padded);
}

void hm_advise_on_verdict(HmLine *line, const HmProfile *profile)
{
    HmScan scan;
    bool scanned = hm_find_scan(line, profile->line_size, &scan);
    if (line->sharing != HM_SHARING_TRUE)
        advise_on_false_sharing(line, profile, heaviest_pair(line, HM_SHARING_FALSE));
    if (line->sharing != HM_SHARING_FALSE)
        advise_on_true_sharing(line, profile, heaviest_pair(line, HM_SHARING_TRUE), scanned);
    if (scanned)
        price_scan(line, profile, &scan);
}
