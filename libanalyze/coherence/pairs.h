/* The pairs of fields behind a modelled line's transfers. */
#pragma once

#include "coherence/detail.h"

/*
 * For a line that has its uses. Fields that the same threads all write count as one, as a lock and its data
 * do, so the transfers between them join the true ones in the detail's counts.
 */
void hm_detail_pair_up(HmDetail *detail);
