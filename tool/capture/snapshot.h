/* Records how a process's mappings and regions, as /proc has them now, differ from those in the journal. */
#pragma once

#include "capture/binaries.h"

/* Both return how many mappings were new. The second is for when the record of a region's end may be missing.
 */
size_t hm_snapshot_mappings(HmJournal *journal, HmBinaries *binaries, uint32_t pid);
size_t hm_snapshot_mappings_and_ends(HmJournal *journal, HmBinaries *binaries, uint32_t pid);
