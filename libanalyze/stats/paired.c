#include "stats/paired.h"

#include <math.h>

HmEstimate hm_paired_ratio(const double *a, const double *b, size_t count)
{
    g_autofree double *logs = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        logs[i] = log(b[i]) - log(a[i]);
    HmEstimate mean = hm_estimate_mean(logs, count, HM_CONFIDENCE);
    return (HmEstimate){exp(mean.value), exp(mean.low), exp(mean.high)};
}

HmOutcome hm_outcome_of(HmEstimate ratio, double margin, bool lower_is_better)
{
    if (ratio.low >= 1 - margin && ratio.high <= 1 + margin)
        return HM_OUTCOME_SAME;
    if (ratio.low > 1)
        return lower_is_better ? HM_OUTCOME_WORSE : HM_OUTCOME_BETTER;
    if (ratio.high < 1)
        return lower_is_better ? HM_OUTCOME_BETTER : HM_OUTCOME_WORSE;
    return HM_OUTCOME_UNCLEAR;
}

const char *hm_outcome_name(HmOutcome outcome)
{
    static const char *const names[] = {[HM_OUTCOME_UNCLEAR] = "unclear",
                                        [HM_OUTCOME_SAME] = "same",
                                        [HM_OUTCOME_BETTER] = "better",
                                        [HM_OUTCOME_WORSE] = "worse"};
    return names[outcome];
}

void hm_draw_order(GRand *random, bool *b_first, size_t count)
{
    size_t to_choose = (count + g_rand_boolean(random)) / 2;
    for (size_t i = 0; i < count; i++) {
        b_first[i] = (size_t)g_rand_int_range(random, 0, count - i) < to_choose;
        to_choose -= b_first[i];
    }
}
