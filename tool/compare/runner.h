/* Makes an experiment's runs: warm-ups, then pairs in random order, for each value of the sweep. */
#pragma once

#include "compare/comparison.h"

/* Returns NULL only if nothing could be run. A command's failure is part of the result. */
HmComparison *hm_run_experiment(const HmExperiment *experiment, GError **error);
