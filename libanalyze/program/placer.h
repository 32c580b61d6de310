/* Finds where the user's placements fall, as mappings appear. */
#pragma once

#include "program/process.h"

typedef struct HmPlacer HmPlacer;

/* Borrows the HmPlacements. */
HmPlacer *hm_placer_new(const GArray *placements);
void hm_placer_free(HmPlacer *placer);

/* Adds to the process those that lie in its new mapping, which runs to `end`. */
void hm_placer_see_mapping(HmPlacer *placer, HmProcess *process, const HmMapping *mapping, uint64_t end);

/* Fails for one whose type or mapping was never met, or that fits several mappings. */
bool hm_placer_check(const HmPlacer *placer, const HmCatalog *catalog, GError **error);
