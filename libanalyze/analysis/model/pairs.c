#include "analysis/model/pairs.h"

#include "profile/lines.h"

/*
 * A lock guards a spot if it was held for this part of the spot's accesses. The rest may set the data up, or
 * read it once the threads have ended.
 */
#define LEAST_GUARDED 0.9

enum {
    /*
     * Using two related fields once can lose the line and win it back between each one's load and its store.
     * Many more false transfers than that mean that the fields are mostly used apart.
     */
    MOST_CLASHES_IN_A_JOINT_USE = 4
};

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

static void add_pair(HmDetail *detail, const HmUse *a, const HmUse *b, HmSharing sharing, double transfers)
{
    const HmUse *first = a->flags & HM_WRITE ? a : b, *second = first == a ? b : a;
    hm_line_add_pair(detail->line, (HmFieldPair){first, second, (second->flags & HM_WRITE) != 0, sharing,
                                                 transfers / hm_coherence_transfers(&detail->counts)});
}

/* True transfers, and who made most of them. */
typedef struct {
    uint64_t count, most;
    HmSide busiest;
} Proofs;

static void add_proofs(Proofs *proofs, const HmDetail *detail, uint32_t spot)
{
    for (size_t i = 0; i < hm_map_size(detail->visits); i++) {
        const HmVisit *visit = hm_detail_visit(detail, i);
        uint64_t count = spot < visit->room ? visit->tallies[spot].proofs : 0;
        proofs->count += count;
        proofs->busiest = count > proofs->most ? (HmSide){spot, visit->thread} : proofs->busiest;
        proofs->most = MAX(proofs->most, count);
    }
}

static uint32_t field_at(const HmDetail *detail, uint32_t index)
{
    const HmSpot *spot = hm_detail_spot(detail, index);
    return hm_fields_find(detail->fields, (HmSpan){spot->offset, spot->size});
}

/* Finds the lock that the spot is, or that guards it. Returns the lock's offset plus one, or 0 for none. */
static uint32_t lock_of(const HmDetail *detail, uint32_t index)
{
    const HmSpot *spot = hm_detail_spot(detail, index);
    if (hm_is_lock(&detail->guards, spot->offset))
        return spot->offset + 1;
    return spot->guarded >= LEAST_GUARDED * spot->accesses ? spot->lock : 0;
}

static bool share_a_lock(const HmDetail *detail, HmSide a, HmSide b)
{
    return lock_of(detail, a.spot) && lock_of(detail, a.spot) == lock_of(detail, b.spot);
}

/* A write to the same bytes, where the side itself is a read. */
static const HmUse *write_at(const HmDetail *detail, HmSide side)
{
    const HmUse *use = use_at(detail, side);
    return use->flags & HM_WRITE ? use : partner_of(detail->line, use);
}

/* Makes the false pairs of a field that waits behind unrelated ones. Returns their transfers. */
static uint64_t add_queued_pairs(HmDetail *detail, const Proofs *by_field, uint32_t field)
{
    uint64_t queued = 0;
    for (uint32_t other = 0; other < HM_MOST_FIELDS; other++) {
        HmSide a = by_field[field].busiest, b = by_field[other].busiest;
        uint64_t waits = hm_fields_waits(detail->fields, field, other);
        if (!waits || hm_fields_joint_fetches(detail->fields, field, other) || share_a_lock(detail, a, b))
            continue;
        const HmUse *own = write_at(detail, a), *rival = write_at(detail, b);
        bool is_first = own->span.offset < rival->span.offset;
        add_pair(detail, is_first ? own : rival, is_first ? rival : own, HM_SHARING_FALSE, waits);
        queued += waits;
    }
    return queued;
}

static void pair_up_true_transfers(HmDetail *detail)
{
    Proofs by_field[HM_MOST_FIELDS + 1] = {0};
    double kept[HM_MOST_FIELDS + 1];
    for (uint32_t spot = 0; spot < detail->spots->len; spot++)
        add_proofs(&by_field[field_at(detail, spot)], detail, spot);
    for (uint32_t field = 0; field < G_N_ELEMENTS(kept); field++) {
        uint64_t queued = add_queued_pairs(detail, by_field, field);
        kept[field] = queued ? 1 - (double)queued / by_field[field].count : 1;
        detail->counts.transfers_queued += queued;
    }
    for (uint32_t spot = 0; spot < detail->spots->len; spot++) {
        Proofs proofs = {0};
        add_proofs(&proofs, detail, spot);
        const HmUse *own = proofs.count ? use_at(detail, proofs.busiest) : NULL;
        if (own)
            add_pair(detail, own, partner_of(detail->line, own), HM_SHARING_TRUE,
                     proofs.count * kept[field_at(detail, spot)]);
    }
}

static HmKey fields_of(const HmDetail *detail, const HmClash *clash)
{
    uint32_t a = field_at(detail, clash->written.spot), b = field_at(detail, clash->other.spot);
    return (HmKey){MIN(a, b), MAX(a, b)};
}

static void pair_up_clashes(HmDetail *detail)
{
    g_autoptr(HmMap) sums = hm_map_new(sizeof(uint64_t), NULL);
    for (size_t i = 0; i < hm_map_size(detail->clashes); i++) {
        const HmClash *clash = hm_map_value(detail->clashes, i);
        *(uint64_t *)hm_map_get(sums, fields_of(detail, clash)) += clash->transfers;
    }
    for (size_t i = 0; i < hm_map_size(detail->clashes); i++) {
        const HmClash *clash = hm_map_value(detail->clashes, i);
        if (!clash->transfers)
            continue;
        HmKey fields = fields_of(detail, clash);
        uint64_t joint = hm_fields_joint_fetches(detail->fields, fields.high, fields.low);
        bool belong_together = share_a_lock(detail, clash->written, clash->other) ||
                               *(uint64_t *)hm_map_get(sums, fields) <= MOST_CLASHES_IN_A_JOINT_USE * joint;
        detail->counts.transfers_joined += belong_together ? clash->transfers : 0;
        add_pair(detail, use_at(detail, clash->written), use_at(detail, clash->other),
                 belong_together ? HM_SHARING_TRUE : HM_SHARING_FALSE, clash->transfers);
    }
}

void hm_detail_pair_up(HmDetail *detail)
{
    hm_fields_finish(detail->fields);
    pair_up_true_transfers(detail);
    pair_up_clashes(detail);
    hm_line_sort_pairs(detail->line);
    detail->counts.transfers_true += detail->counts.transfers_joined - detail->counts.transfers_queued;
}
