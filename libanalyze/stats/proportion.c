#include "stats/proportion.h"

#include <math.h>

HmEstimate hm_estimate_share(double share, double samples, double score)
{
    share = fmin(fmax(share, 0), 1);
    if (samples <= 0)
        return (HmEstimate){share, 0, 1};
    double pull = score * score / samples;
    double centre = (share + pull / 2) / (1 + pull);
    double reach = sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull);
    return (HmEstimate){share, centre - reach, centre + reach};
}

HmEstimate hm_share_difference(HmEstimate before, HmEstimate after)
{
    double difference = after.value - before.value;
    return (HmEstimate){difference, difference - hypot(after.value - after.low, before.high - before.value),
                        difference + hypot(after.high - after.value, before.value - before.low)};
}
