/* Keeps the journal's picture of processes, threads, mappings and regions true to the live program. */
#pragma once

#include "input/perf/record.h"
#include "record/binaries.h"

typedef struct HmTracker HmTracker;

HmTracker *hm_tracker_new(HmJournal *journal, HmBinaries *binaries);
void hm_tracker_free(HmTracker *tracker);

/* Takes any record but a sample. */
void hm_tracker_add(HmTracker *tracker, const HmRecord *record);

/* Records a process as it is now, for one that was there before the recording or has not been followed. */
void hm_tracker_adopt(HmTracker *tracker, uint32_t pid);

/* Notes that a process used an address in no known mapping. The kernel does not report mremap. */
void hm_tracker_missed(HmTracker *tracker, uint32_t pid);

/* Reads /proc again, now and then: where records were lost or mappings missed, or many mappings may be gone.
 */
void hm_tracker_catch_up(HmTracker *tracker);

/* Looks for exits that no record told of. Without `may_live`, the pid is free or another process's by now. */
void hm_tracker_find_exits(HmTracker *tracker, uint32_t pid, bool may_live);

/*
 * Stands in for the record of an exit that was found so, or by hm_tracker_catch_up. Call it once the records
 * from before then have been added, until it gives false.
 */
bool hm_tracker_next_lost_exit(HmTracker *tracker, HmRecord *exit);
