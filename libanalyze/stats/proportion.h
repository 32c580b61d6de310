/* Intervals on shares of a number of samples. `score` is the normal score of the confidence: 1.96 for 95%. */
#pragma once

#include "stats/student.h"

/* Wilson's score interval. Without samples it is all of 0 to 1. */
HmEstimate hm_estimate_share(double share, double samples, double score);

/* `after` less `before`, by Newcombe's method, from two independent Wilson intervals. */
HmEstimate hm_share_difference(HmEstimate before, HmEstimate after);
