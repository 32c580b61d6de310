#include "coherence/gaps.h"

#include <string.h>

static void add_recorded_gap(HmProfile *profile, const char *note)
{
    const char *stop = g_strrstr(note, ". ");
    if (stop && g_str_has_prefix(note, HM_UNSEEN))
        hm_profile_add_gap(profile, stop + 2, "%c%.*s", g_ascii_tolower(*note), (int)(stop - note - 1),
                           note + 1);
}

void hm_model_add_gaps(HmProfile *profile, const HmReplayed *replayed)
{
    if (replayed->limited)
        hm_profile_add_gap(profile, "Record a shorter run to its end, or raise --max-size.",
                           "the trace holds only part of the run");
    for (size_t i = 0, count = profile->notes->len; i < count; i++)
        add_recorded_gap(profile, profile->notes->pdata[i]);
    if (replayed->threads < 2)
        hm_profile_add_gap(
            profile, "Give the program work for several threads, in code built with hitmap cc.",
            "the model saw accesses by %s", replayed->threads ? "only one thread" : "no thread");
    else if (replayed->cores < 2)
        hm_profile_add_gap(profile, "Give the model more with --cores.", "all threads ran on one core");
}
