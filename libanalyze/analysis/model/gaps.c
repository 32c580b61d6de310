#include "analysis/model/gaps.h"

void hm_model_add_gaps(HmProfile *profile, const HmReplayed *replayed)
{
    if (replayed->limited)
        hm_profile_add_gap(profile, "Record a shorter run to its end, or raise --max-size.",
                           "the trace holds only part of the run");
    if (replayed->threads < 2)
        hm_profile_add_gap(
            profile, "Give the program work for several threads, in code built with hitmap cc.",
            "the model saw accesses by %s", replayed->threads ? "only one thread" : "no thread");
    else if (replayed->cores < 2)
        hm_profile_add_gap(profile, "Give the model more with --cores.", "all threads ran on one core");
}
