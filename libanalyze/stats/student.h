/* Student's t distribution, and the interval on a mean that it gives. */
#pragma once

#include <stddef.h>

typedef struct {
    double value, low, high;
} HmEstimate;

/* The t for which P(|T| <= t) is `confidence`. */
double hm_student_critical(double confidence, size_t degrees);

/* Needs two values or more. */
HmEstimate hm_estimate_mean(const double *values, size_t count, double confidence);
