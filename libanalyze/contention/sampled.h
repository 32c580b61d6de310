/* Verdicts from hardware samples, which show what a thread does with a line only by chance. */
#pragma once

#include "contention/profile.h"

/* Gives a completed line its verdict, pairs and advice. `total` is the count that its share is a part of. */
void hm_judge_sampled_line(HmLine *line, const HmProfile *profile, uint64_t total);
