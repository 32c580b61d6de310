#include "base/intervals.h"

#include <string.h>

#include "base/order.h"

enum {
    RECENT = 16,
    RECENT_SHIFT = 21
};

struct HmIntervals {
    GTree *by_end; /* HmInterval, as both key and value */
    GDestroyNotify clear;
    /* What lookups last found, by a few bits of the address. Every sample makes several. */
    const HmInterval *recent[RECENT];
};

static int compare_ends(const void *a, const void *b)
{
    return HM_ASCENDING(((const HmInterval *)a)->end, ((const HmInterval *)b)->end);
}

static void insert(HmIntervals *intervals, uint64_t start, uint64_t end, void *value)
{
    HmInterval *interval = g_new(HmInterval, 1);
    *interval = (HmInterval){start, end, g_rc_box_acquire(value)};
    g_tree_insert(intervals->by_end, interval, interval);
}

static gboolean release(G_GNUC_UNUSED void *key, void *value, void *context)
{
    HmInterval *interval = value;
    const HmIntervals *intervals = context;
    g_rc_box_release_full(interval->value, intervals->clear);
    g_free(interval);
    return FALSE;
}

HmIntervals *hm_intervals_new(GDestroyNotify clear)
{
    HmIntervals *intervals = g_new(HmIntervals, 1);
    *intervals = (HmIntervals){g_tree_new(compare_ends), clear, {0}};
    return intervals;
}

HmIntervals *hm_intervals_copy(const HmIntervals *intervals)
{
    HmIntervals *copy = hm_intervals_new(intervals->clear);
    for (GTreeNode *node = g_tree_node_first(intervals->by_end); node; node = g_tree_node_next(node)) {
        const HmInterval *interval = g_tree_node_value(node);
        insert(copy, interval->start, interval->end, interval->value);
    }
    return copy;
}

void hm_intervals_free(HmIntervals *intervals)
{
    if (!intervals)
        return;
    g_tree_foreach(intervals->by_end, release, intervals);
    g_tree_unref(intervals->by_end);
    g_free(intervals);
}

static HmInterval *first_ending_after(const HmIntervals *intervals, uint64_t address)
{
    GTreeNode *node = g_tree_upper_bound(intervals->by_end, &(HmInterval){.end = address});
    return node ? g_tree_node_value(node) : NULL;
}

void hm_intervals_set(HmIntervals *intervals, uint64_t start, uint64_t end, void *value)
{
    if (start >= end)
        return;
    memset(intervals->recent, 0, sizeof intervals->recent);
    /* The caller's only reference may be one that the cutting drops. */
    if (value)
        g_rc_box_acquire(value);

    HmInterval *old;
    while ((old = first_ending_after(intervals, start)) && old->start < end) {
        if (old->start < start)
            insert(intervals, old->start, start, old->value);
        if (old->end > end) {
            old->start = end;
        } else {
            g_tree_remove(intervals->by_end, old);
            release(NULL, old, intervals);
        }
    }

    if (value) {
        insert(intervals, start, end, value);
        g_rc_box_release(value);
    }
}

size_t hm_intervals_count(const HmIntervals *intervals)
{
    return g_tree_nnodes(intervals->by_end);
}

void *hm_intervals_at(const HmIntervals *intervals, uint64_t address)
{
    const HmInterval **recent = &((HmIntervals *)intervals)->recent[(address >> RECENT_SHIFT) % RECENT];
    if (!*recent || address < (*recent)->start || address >= (*recent)->end)
        *recent = first_ending_after(intervals, address);
    return *recent && (*recent)->start <= address ? (*recent)->value : NULL;
}

const HmInterval *hm_intervals_from(const HmIntervals *intervals, uint64_t address)
{
    return first_ending_after(intervals, address);
}

const HmInterval *hm_intervals_before(const HmIntervals *intervals, uint64_t address)
{
    GTreeNode *after = g_tree_upper_bound(intervals->by_end, &(HmInterval){.end = address});
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(intervals->by_end);
    return node ? g_tree_node_value(node) : NULL;
}
