/* Keeps the journal's picture of processes, threads, mappings and regions true to the live program. */
#pragma once

#include "capture/binaries.h"
#include "perf/record.h"

typedef struct HmTracker HmTracker;

HmTracker *hm_tracker_new(HmJournal *journal, HmBinaries *binaries);
void hm_tracker_free(HmTracker *tracker);

/* Takes any record but a sample. */
void hm_tracker_add(HmTracker *tracker, const HmRecord *record);

/* Records a process as it is now, for one that was there before the recording. */
void hm_tracker_adopt(HmTracker *tracker, uint32_t pid);

/* Notes that a process used an address in no known mapping. The kernel does not report mremap. */
void hm_tracker_missed(HmTracker *tracker, uint32_t pid);

/* Reads /proc again, now and then, where records were lost or mappings missed. */
void hm_tracker_catch_up(HmTracker *tracker);
