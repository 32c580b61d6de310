/* The pairs of fields behind a modelled line's transfers. */
#pragma once

#include "analysis/model/detail.h"

/*
 * For a line that has its uses. So far its transfers are classed one by one, as tenures.h tells. This also
 * weighs what the fields have to do with each other, and corrects the detail's counts in both directions:
 * transfers between fields that belong together become true, and waiting behind an unrelated field false.
 */
void hm_detail_pair_up(HmDetail *detail);
