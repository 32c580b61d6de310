/* Records how a process's mappings and regions, as /proc has them now, differ from those in the journal. */
#pragma once

#include "record/binaries.h"

/*
 * Returns how many mappings were new. With `missed_ends`, a region whose marker has gone is taken to have
 * ended. That is only a guess, since a program with very many regions also drops the markers of live ones.
 */
size_t hm_snapshot_mappings(HmJournal *journal, HmBinaries *binaries, uint32_t pid, bool missed_ends);
