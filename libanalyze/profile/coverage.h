/* How much of a run the evidence speaks for. "No contention" is a claim too, and holds only for that much. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct HmProfile;

typedef struct {
    bool known;     /* only the watch source has the two parts */
    double sampled; /* of the program's user CPU time, the part that decoded samples stand for; or NAN */
    double settled; /* of the suspects' cost, the part that was confirmed or cleared */
    /* When the profile is inconclusive: the first gap, as a clause such as "there are too few samples". */
    const char *gap;
    const char *remedy; /* for that gap, as a sentence */
    const char *note;   /* the one among the profile's notes that says both */
} HmCoverage;

/* Makes the profile inconclusive, and notes what went unseen and what to do about it. */
void hm_profile_add_gap(struct HmProfile *profile, const char *remedy, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Adds a gap if the suspects that have no verdict are too dear to pass over: their shares in all, or the
 * largest. */
void hm_profile_weigh_suspects(struct HmProfile *profile, double unsettled, double dearest);
