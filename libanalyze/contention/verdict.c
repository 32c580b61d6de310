#include "contention/verdict.h"

#include "base/order.h"

/* Each kind must hold this much for the line to be mixed. */
#define MIXED_PART 0.1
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
} Claim;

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
                           holding->cost + UNSAMPLED_COST / party->holdings->len};
            if (use >= HM_BYTE_READ)
                g_array_append_val(claims, claim);
        }
    }
    return claims;
}

static bool conflict(const Claim *a, const Claim *b)
{
    return a->party != b->party && (a->written || b->written);
}

static uint64_t side_key(const Claim *claim)
{
    return (uint64_t)claim->span.offset << 16 | claim->span.size << 1 | claim->written;
}

static HmSharing add_pair(HmMap *pairs, const Claim *a, const Claim *b, double weight)
{
    if (!a->written || (b->written && side_key(b) < side_key(a)))
        return add_pair(pairs, b, a, weight);
    HmSharing sharing = judge_pair(a, b);
    HmPair *pair = hm_map_get(pairs, (HmKey){side_key(a) << 2 | sharing, side_key(b)});
    if (pair->weight == 0)
        *pair =
            (HmPair){{a->span, a->party->thread, true}, {b->span, b->party->thread, b->written}, sharing, 0};
    pair->weight += weight;
    return sharing;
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

HmSharing hm_judge(const GArray *parties, GArray *pairs)
{
    g_autoptr(GArray) claims = collect_claims(parties);
    g_autoptr(HmMap) found = hm_map_new(sizeof(HmPair), NULL);
    double weights[HM_SHARING_MIXED] = {0}, total = 0;

    /* Each claim's cost is divided among those that it conflicts with, in proportion to their own. */
    for (size_t i = 0; i < claims->len; i++) {
        const Claim *payer = &g_array_index(claims, Claim, i);
        double rivals_cost = 0;
        for (size_t j = 0; j < claims->len; j++)
            if (conflict(payer, &g_array_index(claims, Claim, j)))
                rivals_cost += g_array_index(claims, Claim, j).cost;
        for (size_t j = 0; j < claims->len; j++) {
            const Claim *rival = &g_array_index(claims, Claim, j);
            if (!conflict(payer, rival))
                continue;
            double weight = payer->cost * rival->cost / rivals_cost;
            weights[add_pair(found, payer, rival, weight)] += weight;
            total += weight;
        }
    }

    HmSharing sharing = sum_up(weights);
    for (size_t i = 0; sharing != HM_SHARING_UNCONFIRMED && i < hm_map_size(found); i++) {
        HmPair *pair = hm_map_value(found, i);
        pair->weight /= total;
        if (pair->sharing != HM_SHARING_UNCONFIRMED)
            g_array_append_val(pairs, *pair);
    }
    g_array_sort(pairs, compare_pairs);
    return sharing;
}
