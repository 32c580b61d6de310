/* Sums by type and field: contention that is spread over many elements looks mild on each line. */
#pragma once

#include "contention/usage.h"

/* Fills the profile's fields and types, for the fields that lie on its lines. */
void hm_total_fields(HmProfile *profile, const HmUsage *usage);
