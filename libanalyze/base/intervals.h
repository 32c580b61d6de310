/* Disjoint address intervals, each with a value. Setting one cuts back whatever it overlaps, as mmap does. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end; /* end is exclusive */
    void *value;         /* a GRcBox */
} HmInterval;

typedef struct HmIntervals HmIntervals;

/* `clear`, if given, releases what a value owns when its last reference goes. */
HmIntervals *hm_intervals_new(GDestroyNotify clear);
void hm_intervals_free(HmIntervals *intervals);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmIntervals, hm_intervals_free)

/* Takes constant time and memory, however many intervals there are. */
HmIntervals *hm_intervals_copy(const HmIntervals *intervals);

/* Takes a reference of its own to `value`. NULL leaves a gap. Intervals that were looked up become invalid.
 */
void hm_intervals_set(HmIntervals *intervals, uint64_t start, uint64_t end, void *value);

size_t hm_intervals_count(const HmIntervals *intervals);

/* The value at `address`, or NULL. */
void *hm_intervals_at(const HmIntervals *intervals, uint64_t address);

/* The interval that holds `address`, else the first one after it, else NULL. */
const HmInterval *hm_intervals_from(const HmIntervals *intervals, uint64_t address);

/* The last interval that ends at or before `address`, or NULL. */
const HmInterval *hm_intervals_before(const HmIntervals *intervals, uint64_t address);
