/* Numbers as people read them. */
#pragma once

#include <stdint.h>

/* Returned by value, so that several can be arguments of one call. */
typedef struct {
    char text[48];
} HmNumberText;

/* "31.4%" for 0.314, or "<0.1%". */
HmNumberText hm_percent(double share);

/* Likewise, but "-" for 0: no sample is not the same as no time. */
HmNumberText hm_sampled_percent(double share);

/* "5,912" */
HmNumberText hm_with_commas(uint64_t number);

/* "1 sample" or "5,912 accesses" */
HmNumberText hm_counted(uint64_t number, const char *noun);
