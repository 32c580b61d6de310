/*
 * A treap whose nodes are shared between copies. A change copies the shared nodes on its path, and alters the
 * others in place.
 */
#include "base/intervals.h"

#include <string.h>

#include "base/hash.h"

enum {
    RECENT = 16,
    RECENT_SHIFT = 21
};

typedef struct Node Node;
struct Node {
    HmInterval interval;
    Node *lower, *higher;
    uint32_t priority; /* no child has a greater one */
    uint32_t owners;
};

struct HmIntervals {
    Node *root;
    size_t count;
    GDestroyNotify clear;
    /* What lookups last found, by a few bits of the address. Every sample makes several. */
    const HmInterval *recent[RECENT];
};

/* Salted, so that no recording can be made to unbalance the tree. */
static uint32_t priority_of(uint64_t start)
{
    static gsize salt;
    if (g_once_init_enter(&salt))
        g_once_init_leave(&salt, g_random_int() | 1);
    uint64_t hash = (start + salt) * HM_GOLDEN_RATIO;
    hash = (hash ^ hash >> 32) * HM_GOLDEN_RATIO;
    return hm_hash_bits(hash ^ hash >> 32, 32);
}

static Node *new_node(uint64_t start, uint64_t end, void *value)
{
    Node *node = g_new(Node, 1);
    *node = (Node){{start, end, g_rc_box_acquire(value)}, NULL, NULL, priority_of(start), 1};
    return node;
}

static Node *share(Node *node)
{
    if (node)
        node->owners++;
    return node;
}

static void release(Node *node, GDestroyNotify clear)
{
    if (!node || --node->owners)
        return;
    release(node->lower, clear);
    release(node->higher, clear);
    g_rc_box_release_full(node->interval.value, clear);
    g_free(node);
}

/* Trades a share of a node for one that may be changed. */
static Node *own(Node *node)
{
    if (node->owners == 1)
        return node;
    node->owners--;
    Node *copy = g_new(Node, 1);
    *copy = (Node){node->interval, share(node->lower), share(node->higher), node->priority, 1};
    copy->interval.value = g_rc_box_acquire(node->interval.value);
    return copy;
}

/* Into the intervals that start before `address`, and the others. */
static void split(Node *node, uint64_t address, Node **lower, Node **higher)
{
    while (node) {
        node = own(node);
        if (node->interval.start < address) {
            *lower = node;
            lower = &node->higher;
            node = node->higher;
        } else {
            *higher = node;
            higher = &node->lower;
            node = node->lower;
        }
    }
    *lower = *higher = NULL;
}

static Node *join(Node *lower, Node *higher)
{
    Node *root, **link = &root;
    while (lower && higher) {
        if (lower->priority > higher->priority) {
            *link = own(lower);
            link = &(*link)->higher;
            lower = *link;
        } else {
            *link = own(higher);
            link = &(*link)->lower;
            higher = *link;
        }
    }
    *link = lower ?: higher;
    return root;
}

static size_t count_nodes(const Node *node)
{
    return node ? 1 + count_nodes(node->lower) + count_nodes(node->higher) : 0;
}

static HmInterval *last_of(Node *node)
{
    while (node && node->higher)
        node = node->higher;
    return node ? &node->interval : NULL;
}

HmIntervals *hm_intervals_new(GDestroyNotify clear)
{
    HmIntervals *intervals = g_new(HmIntervals, 1);
    *intervals = (HmIntervals){.clear = clear};
    return intervals;
}

HmIntervals *hm_intervals_copy(const HmIntervals *intervals)
{
    HmIntervals *copy = hm_intervals_new(intervals->clear);
    copy->root = share(intervals->root);
    copy->count = intervals->count;
    return copy;
}

void hm_intervals_free(HmIntervals *intervals)
{
    if (!intervals)
        return;
    release(intervals->root, intervals->clear);
    g_free(intervals);
}

void hm_intervals_set(HmIntervals *intervals, uint64_t start, uint64_t end, void *value)
{
    /* Without this, copies would stop sharing the nodes along a gap that is cleared again. */
    const HmInterval *first = value ? NULL : hm_intervals_from(intervals, start);
    if (start >= end || (!value && (!first || first->start >= end)))
        return;
    memset(intervals->recent, 0, sizeof intervals->recent);
    Node *before, *within, *after;
    split(intervals->root, start, &before, &after);
    split(after, end, &within, &after);

    /* Splitting has left the last of `before` unshared. */
    HmInterval *previous = last_of(before);
    const HmInterval *last = last_of(within) ?: previous;
    if (last && last->end > end) {
        after = join(new_node(end, last->end, last->value), after);
        intervals->count++;
    }
    if (previous)
        previous->end = MIN(previous->end, start);
    if (value) {
        before = join(before, new_node(start, end, value));
        intervals->count++;
    }
    intervals->root = join(before, after);
    intervals->count -= count_nodes(within);
    release(within, intervals->clear);
}

size_t hm_intervals_count(const HmIntervals *intervals)
{
    return intervals->count;
}

void *hm_intervals_at(const HmIntervals *intervals, uint64_t address)
{
    const HmInterval **recent = &((HmIntervals *)intervals)->recent[(address >> RECENT_SHIFT) % RECENT];
    if (!*recent || address < (*recent)->start || address >= (*recent)->end)
        *recent = hm_intervals_from(intervals, address);
    return *recent && (*recent)->start <= address ? (*recent)->value : NULL;
}

const HmInterval *hm_intervals_from(const HmIntervals *intervals, uint64_t address)
{
    const HmInterval *found = NULL;
    for (const Node *node = intervals->root; node;) {
        if (node->interval.end <= address) {
            node = node->higher;
        } else {
            found = &node->interval;
            node = found->start <= address ? NULL : node->lower;
        }
    }
    return found;
}

const HmInterval *hm_intervals_before(const HmIntervals *intervals, uint64_t address)
{
    const HmInterval *found = NULL;
    for (const Node *node = intervals->root; node;) {
        if (node->interval.end <= address)
            found = &node->interval;
        node = node->interval.end <= address ? node->higher : node->lower;
    }
    return found;
}
