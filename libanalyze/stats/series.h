/* Signs of trouble in one command's measurements, taken in the order of their runs. All are above zero. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Needs one value or more. */
double hm_median(const double *values, size_t count);

/* The Mann-Kendall statistic as a normal score: far above 0 when the values rise with time. */
double hm_trend_score(const double *values, size_t count);

/* The later half's median over the earlier half's, less 1; but 0 unless the trend is certain and matters. */
double hm_drift(const double *values, size_t count);

/* Marks the values that have a modified z-score above 3.5 and are far from the median. Returns how many. */
size_t hm_mark_outliers(const double *values, size_t count, bool *is_outlier);
