#include "coherence/pairs.h"

#include "contention/lines.h"

/* Two fields have the same writers if this much of their writes is spread alike, and no thread has nearly
 * all. */
#define LEAST_LIKENESS 0.5
#define MOST_BY_ONE_THREAD 0.9

/* Each visit's part of the writes that begin at a spot's offset. */
static const double *writers_of(const HmDetail *detail, uint32_t spot, GHashTable *known)
{
    uint32_t offset = hm_detail_spot(detail, spot)->offset;
    double *parts = g_hash_table_lookup(known, GUINT_TO_POINTER(offset)), all = 0;
    if (parts)
        return parts;
    size_t visits = hm_map_size(detail->visits);
    g_hash_table_insert(known, GUINT_TO_POINTER(offset), parts = g_new0(double, visits));
    for (uint32_t next = detail->by_offset[offset]; next; next = hm_detail_spot(detail, next - 1)->next)
        for (size_t i = 0; hm_detail_spot(detail, next - 1)->flags & HM_WRITE && i < visits; i++) {
            parts[i] += hm_visit_accesses(hm_detail_visit(detail, i), next - 1);
            all += hm_visit_accesses(hm_detail_visit(detail, i), next - 1);
        }
    for (size_t i = 0; i < visits; i++)
        parts[i] /= MAX(all, 1);
    return parts;
}

static bool have_same_writers(const HmDetail *detail, const HmClash *clash, GHashTable *known)
{
    const double *a = writers_of(detail, clash->written.spot, known),
                 *b = writers_of(detail, clash->other.spot, known);
    double likeness = 0;
    for (size_t i = 0; i < hm_map_size(detail->visits); i++) {
        if (MAX(a[i], b[i]) > MOST_BY_ONE_THREAD)
            return false;
        likeness += MIN(a[i], b[i]);
    }
    return likeness >= LEAST_LIKENESS;
}

/* The thread's own use there, or the one that it is folded into. */
static const HmUse *use_at(const HmDetail *detail, HmSide side)
{
    const HmSpot *spot = hm_detail_spot(detail, side.spot);
    const HmUse *found = NULL;
    for (const HmUse *use = hm_line_use(detail->line, 0);
         use < hm_line_use(detail->line, detail->line->uses->len); use++)
        if (use->span.offset == spot->offset && use->span.size == spot->size && use->code == spot->code &&
            use->flags == spot->flags && (!found || use->thread == side.thread))
            found = use;
    return found;
}

/* The busiest use of the same bytes by another thread, and a write if there is one. */
static const HmUse *partner_of(const HmLine *line, const HmUse *own)
{
    const HmUse *best = NULL;
    for (const HmUse *use = hm_line_use(line, 0); use < hm_line_use(line, line->uses->len); use++) {
        bool is_another = use->thread != own->thread || use->threads > 1 || own->threads > 1;
        if (is_another && hm_spans_overlap(use->span, own->span) && (use->flags | own->flags) & HM_WRITE &&
            (!best || MAX(use->writes, use->reads / 2) > MAX(best->writes, best->reads / 2)))
            best = use;
    }
    return best ?: own;
}

static void add_pair(HmDetail *detail, const HmUse *a, const HmUse *b, HmSharing sharing, uint64_t transfers)
{
    const HmUse *first = a->flags & HM_WRITE ? a : b, *second = first == a ? b : a;
    hm_line_add_pair(detail->line,
                     (HmFieldPair){first, second, (second->flags & HM_WRITE) != 0, sharing,
                                   (double)transfers / hm_coherence_transfers(&detail->counts)});
}

static void add_true_pair(HmDetail *detail, uint32_t spot)
{
    HmSide busiest = {spot, 0};
    uint64_t all = 0, most = 0;
    for (size_t i = 0; i < hm_map_size(detail->visits); i++) {
        const HmVisit *visit = hm_detail_visit(detail, i);
        uint64_t proofs = spot < visit->room ? visit->tallies[spot].proofs : 0;
        all += proofs;
        busiest.thread = proofs > most ? visit->thread : busiest.thread;
        most = MAX(most, proofs);
    }
    if (all) {
        const HmUse *own = use_at(detail, busiest);
        add_pair(detail, own, partner_of(detail->line, own), HM_SHARING_TRUE, all);
    }
}

void hm_detail_pair_up(HmDetail *detail)
{
    g_autoptr(GHashTable) writers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (uint32_t spot = 0; spot < detail->spots->len; spot++)
        add_true_pair(detail, spot);
    for (size_t i = 0; i < hm_map_size(detail->clashes); i++) {
        const HmClash *clash = hm_map_value(detail->clashes, i);
        if (!clash->transfers)
            continue;
        bool as_one = have_same_writers(detail, clash, writers);
        detail->counts.transfers_true += as_one ? clash->transfers : 0;
        add_pair(detail, use_at(detail, clash->written), use_at(detail, clash->other),
                 as_one ? HM_SHARING_TRUE : HM_SHARING_FALSE, clash->transfers);
    }
    hm_line_sort_pairs(detail->line);
}
