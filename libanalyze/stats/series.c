#include "stats/series.h"

#include <math.h>
#include <stdlib.h>

#include "base/order.h"

#define CERTAIN_TREND 2.576 /* 99%, two-sided */
#define NOTABLE_DRIFT 0.02
#define OUTLIER_SCORE 3.5
#define NOTABLE_DEVIATION 0.05
#define MAD_PER_SIGMA 0.6745

enum {
    FEWEST_TO_JUDGE_OUTLIERS = 5
};

static int compare_doubles(const void *left, const void *right)
{
    return HM_ASCENDING(*(const double *)left, *(const double *)right);
}

double hm_median(const double *values, size_t count)
{
    g_autofree double *sorted = g_memdup2(values, count * sizeof *values);
    qsort(sorted, count, sizeof *sorted, compare_doubles);
    return sorted[(count - 1) / 2] / 2 + sorted[count / 2] / 2;
}

/* Ties would only narrow the variance, so leaving them out of it errs towards silence. */
double hm_trend_score(const double *values, size_t count)
{
    double rises = 0;
    for (size_t later = 1; later < count; later++)
        for (size_t earlier = 0; earlier < later; earlier++)
            rises += HM_ASCENDING(values[later], values[earlier]);
    if (rises == 0)
        return 0;
    return (rises - copysign(1, rises)) / sqrt(count * (count - 1.0) * (2.0 * count + 5) / 18);
}

double hm_drift(const double *values, size_t count)
{
    if (fabs(hm_trend_score(values, count)) < CERTAIN_TREND)
        return 0;
    size_t half = count / 2;
    double change = hm_median(values + count - half, half) / hm_median(values, half) - 1;
    return fabs(change) < NOTABLE_DRIFT ? 0 : change;
}

size_t hm_mark_outliers(const double *values, size_t count, bool *is_outlier)
{
    double median = hm_median(values, count);
    g_autofree double *deviations = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        deviations[i] = fabs(values[i] - median);
    double fence =
        MAX(OUTLIER_SCORE * hm_median(deviations, count) / MAD_PER_SIGMA, NOTABLE_DEVIATION * median);

    size_t outliers = 0;
    for (size_t i = 0; i < count; i++) {
        is_outlier[i] = count >= FEWEST_TO_JUDGE_OUTLIERS && deviations[i] > fence;
        outliers += is_outlier[i];
    }
    return outliers;
}
