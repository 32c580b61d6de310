/* Tables for a program that has none: bound.c, built with -DUNTABLED. */
#include <hitmap/layout.h>

#include "tallies.h"

extern Tally tallies[2];
extern Tally *pointed;

HITMAP_LAYOUT(Tally, id, hits);
HITMAP_GLOBAL(tallies, Tally);
HITMAP_POINTER(pointed, Tally, 2);
