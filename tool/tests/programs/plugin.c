/* A library for bound.c to load, with a fight and tables of its own. */
#include <hitmap/layout.h>

#include "tallies.h"

static Tally plugin_tallies[2] ON_A_LINE;

HITMAP_LAYOUT(Tally, id, hits);
HITMAP_GLOBAL(plugin_tallies, Tally);

Work plugin_work;

void plugin_work(int worker, void *shared)
{
    (void)shared;
    hit_own_tally(worker, plugin_tallies);
}
