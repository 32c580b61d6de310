#include "contention/verdict.h"

#include "base/order.h"

#define MIXED_PART (1.0 / HM_PARTS_FOR_MIXED)
/* A thread with no sample on the line still counts, as this much of one: plain stores rarely get any. */
#define UNSAMPLED_COST 0.5
/*
 * Pairs that cannot be judged are of different bytes, so most would be false. They may outweigh the rest of a
 * false line, but a few are enough to leave a true one in doubt.
 */
#define MOST_UNJUDGED_IF_FALSE 0.6
#define MOST_UNJUDGED_IF_TRUE 0.25

typedef struct {
    const HmParty *party;
    HmSpan span;
    bool written;
    double cost;
    bool common; /* another thread of some weight writes these very bytes too */
} Claim;

typedef struct {
    GArray *claims;
    bool bytes_in_turns;
    HmMap *pairs;
    double weights[HM_SHARING_MIXED]; /* by HmSharing */
} Trial;

const char *hm_sharing_name(HmSharing sharing)
{
    static const char *const names[] = {"unconfirmed", "false", "true", "mixed"};
    return names[sharing];
}

HmByteUse hm_party_use(const HmParty *party, HmSpan span)
{
    HmByteUse most = HM_BYTE_UNKNOWN;
    bool all_known = true;
    for (uint32_t i = span.offset; i < span.offset + span.size; i++) {
        most = MAX(most, party->uses[i]);
        all_known &= party->uses[i] != HM_BYTE_UNKNOWN;
    }
    return most == HM_BYTE_UNUSED && !all_known ? HM_BYTE_UNKNOWN : most;
}

static HmSharing judge_pair(const Claim *writer, const Claim *other)
{
    HmByteUse other_on_writers = hm_party_use(other->party, writer->span);
    if (!other->written) {
        /* The reader pulls the line: does it want what was written? */
        if (other_on_writers == HM_BYTE_UNUSED)
            return HM_SHARING_FALSE;
        return other_on_writers >= HM_BYTE_READ ? HM_SHARING_TRUE : HM_SHARING_UNCONFIRMED;
    }

    if (hm_spans_overlap(writer->span, other->span))
        return HM_SHARING_TRUE;
    HmByteUse writer_on_others = hm_party_use(writer->party, other->span);
    if (other_on_writers == HM_BYTE_UNUSED || writer_on_others == HM_BYTE_UNUSED)
        return HM_SHARING_FALSE;
    if (other_on_writers < HM_BYTE_READ || writer_on_others < HM_BYTE_READ)
        return HM_SHARING_UNCONFIRMED;
    /* Both use both. That is one thing, like a lock and its data, unless each field has a single owner. */
    return other_on_writers == HM_BYTE_WRITTEN || writer_on_others == HM_BYTE_WRITTEN ? HM_SHARING_TRUE
                                                                                      : HM_SHARING_FALSE;
}

static GArray *collect_claims(const GArray *parties)
{
    GArray *claims = g_array_new(FALSE, FALSE, sizeof(Claim));
    for (size_t i = 0; i < parties->len; i++) {
        const HmParty *party = &g_array_index(parties, HmParty, i);
        for (size_t j = 0; j < party->holdings->len; j++) {
            const HmHolding *holding = &g_array_index(party->holdings, HmHolding, j);
            HmByteUse use = hm_party_use(party, holding->span);
            Claim claim = {party, holding->span, use == HM_BYTE_WRITTEN,
                           holding->cost + UNSAMPLED_COST / party->holdings->len, false};
            if (use >= HM_BYTE_READ)
                g_array_append_val(claims, claim);
        }
    }
    return claims;
}

static Claim *claim_at(const Trial *trial, size_t index)
{
    return &g_array_index(trial->claims, Claim, index);
}

static double party_cost(const HmParty *party)
{
    double cost = UNSAMPLED_COST;
    for (size_t i = 0; i < party->holdings->len; i++)
        cost += g_array_index(party->holdings, HmHolding, i).cost;
    return cost;
}

/*
 * A stall lands on whichever access comes first, so a word that all threads write can look cheap behind a
 * private one. It would miss just the same on a line of its own, so it is given at least an even part of its
 * thread's cost.
 */
static void mark_common_claims(const Trial *trial)
{
    for (size_t i = 0; i < trial->claims->len && !trial->bytes_in_turns; i++) {
        Claim *claim = claim_at(trial, i);
        double own_cost = party_cost(claim->party);
        uint32_t own_claims = 0;
        for (size_t j = 0; j < trial->claims->len; j++) {
            const Claim *other = claim_at(trial, j);
            if (other->party == claim->party)
                own_claims++;
            else if (claim->written && other->written && hm_spans_overlap(claim->span, other->span))
                claim->common |= party_cost(other->party) >= MIXED_PART * own_cost;
        }
        if (claim->common)
            claim->cost = MAX(claim->cost, own_cost / MAX(own_claims, 1));
    }
}

/* Whether some of the payer's cost is due to the rival. */
static bool is_rival(const Trial *trial, const Claim *payer, const Claim *rival)
{
    if (payer->party == rival->party || !(payer->written || rival->written))
        return false;
    bool same_bytes = hm_spans_overlap(payer->span, rival->span);
    return trial->bytes_in_turns ? !same_bytes : same_bytes || !payer->common;
}

static uint64_t side_key(const Claim *claim)
{
    return (uint64_t)claim->span.offset << 16 | claim->span.size << 1 | claim->written;
}

/* A reader that stalls on one field and also wants the written one is paired by the one that it wants. */
static const Claim *claim_on_written_bytes(const Trial *trial, const Claim *writer, const Claim *reader)
{
    for (size_t i = 0; i < trial->claims->len && !hm_spans_overlap(writer->span, reader->span); i++)
        if (claim_at(trial, i)->party == reader->party &&
            hm_spans_overlap(writer->span, claim_at(trial, i)->span))
            return claim_at(trial, i);
    return reader;
}

static void add_pair(Trial *trial, const Claim *a, const Claim *b, double weight)
{
    if (!a->written || (b->written && side_key(b) < side_key(a))) {
        add_pair(trial, b, a, weight);
        return;
    }
    HmSharing sharing = judge_pair(a, b);
    if (sharing == HM_SHARING_TRUE && trial->bytes_in_turns)
        sharing = HM_SHARING_FALSE;
    if (sharing == HM_SHARING_TRUE && (a->party->masks || b->party->masks))
        sharing = HM_SHARING_UNCONFIRMED;
    if (sharing == HM_SHARING_TRUE && !b->written)
        b = claim_on_written_bytes(trial, a, b);
    HmPair *pair = hm_map_get(trial->pairs, (HmKey){side_key(a) << 2 | sharing, side_key(b)});
    if (pair->weight == 0)
        *pair =
            (HmPair){{a->span, a->party->thread, true}, {b->span, b->party->thread, b->written}, sharing, 0};
    pair->weight += weight;
    trial->weights[sharing] += weight;
}

/* A claim's cost is divided among its rivals, in proportion to their own. */
static void divide_cost(Trial *trial, const Claim *payer)
{
    double rivals_cost = 0;
    for (size_t i = 0; i < trial->claims->len; i++)
        if (is_rival(trial, payer, claim_at(trial, i)))
            rivals_cost += claim_at(trial, i)->cost;
    for (size_t i = 0; i < trial->claims->len; i++)
        if (is_rival(trial, payer, claim_at(trial, i)))
            add_pair(trial, payer, claim_at(trial, i), payer->cost * claim_at(trial, i)->cost / rivals_cost);
}

static HmSharing sum_up(const double *weights)
{
    double is_false = weights[HM_SHARING_FALSE], is_true = weights[HM_SHARING_TRUE];
    double unjudged = weights[HM_SHARING_UNCONFIRMED], total = is_false + is_true + unjudged;
    if (total == 0)
        return HM_SHARING_UNCONFIRMED;
    if (MIN(is_false, is_true) >= MIXED_PART * total)
        return HM_SHARING_MIXED;
    if (is_false > is_true)
        return unjudged <= MOST_UNJUDGED_IF_FALSE * total ? HM_SHARING_FALSE : HM_SHARING_UNCONFIRMED;
    return unjudged <= MOST_UNJUDGED_IF_TRUE * total ? HM_SHARING_TRUE : HM_SHARING_UNCONFIRMED;
}

static int compare_pairs(const void *left, const void *right)
{
    const HmPair *a = left, *b = right;
    /* The sort is stable, and the pairs come in the order of their claims. */
    return HM_DESCENDING(a->weight, b->weight);
}

HmSharing hm_judge(const GArray *parties, bool bytes_in_turns, GArray *pairs)
{
    g_autoptr(GArray) claims = collect_claims(parties);
    g_autoptr(HmMap) found = hm_map_new(sizeof(HmPair), NULL);
    Trial trial = {.claims = claims, .bytes_in_turns = bytes_in_turns, .pairs = found};
    mark_common_claims(&trial);
    for (size_t i = 0; i < claims->len; i++)
        divide_cost(&trial, claim_at(&trial, i));
    double total = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(trial.weights); i++)
        total += trial.weights[i];

    HmSharing sharing = sum_up(trial.weights);
    for (size_t i = 0; sharing != HM_SHARING_UNCONFIRMED && i < hm_map_size(found); i++) {
        HmPair *pair = hm_map_value(found, i);
        pair->weight /= total;
        if (pair->sharing != HM_SHARING_UNCONFIRMED)
            g_array_append_val(pairs, *pair);
    }
    g_array_sort(pairs, compare_pairs);
    return sharing;
}
