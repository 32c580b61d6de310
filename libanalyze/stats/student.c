#include "stats/student.h"

#include <math.h>

enum {
    BISECTIONS = 60
};

/*
 * P(|T| <= t), where t = sqrt(degrees) * tan(angle). For whole degrees of freedom it is a finite series in
 * the angle's cosine.
 */
static double central_probability(double angle, size_t degrees)
{
    size_t parity = degrees % 2;
    double cosine = cos(angle), term = parity ? cosine : 1, sum = 0;
    for (size_t power = parity; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return parity ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double hm_student_critical(double confidence, size_t degrees)
{
    double low = 0, high = M_PI_2;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        if (central_probability(middle, degrees) < confidence)
            low = middle;
        else
            high = middle;
    }
    return sqrt(degrees) * tan(high);
}

HmEstimate hm_estimate_mean(const double *values, size_t count, double confidence)
{
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    double mean = sum / count;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    double reach = hm_student_critical(confidence, count - 1) * sqrt(squares / (count - 1) / count);
    return (HmEstimate){mean, mean - reach, mean + reach};
}
