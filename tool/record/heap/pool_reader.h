/* The recorder's end of the pool. The program can write anything there, so nothing in it is trusted. */
#pragma once

#include <glib.h>

#include "inject/heap/pool.h"

enum {
    HM_LONGEST_LOG = 2 + HM_HEAP_STACK_DEPTH /* words after a record's first two */
};

typedef struct {
    HmLogKind kind;
    uint32_t pid;
    uint64_t time; /* by hm_now */
    uint64_t stamp;
    uint64_t value;
    uint64_t words[HM_LONGEST_LOG];
} HmLogRecord;

typedef struct HmPoolReader HmPoolReader;

HmPoolReader *hm_pool_reader_new(GError **error);

/* Afterwards the preloaded library logs nothing, and only passes calls on to the allocator. */
void hm_pool_reader_free(HmPoolReader *reader);

/* The caller frees it. */
char *hm_pool_reader_path(const HmPoolReader *reader);

HmPoolState hm_pool_reader_state(const HmPoolReader *reader);

/* Takes the earliest record of all threads, unless it is after `horizon`, which is not in the future. */
bool hm_pool_reader_next(HmPoolReader *reader, uint64_t horizon, HmLogRecord *record);

/* For the model, which replaces the program's clocks. Call it before the program starts. */
void hm_pool_reader_count_cycles(HmPoolReader *reader);

/* As hm_pool_reader_next, up to the stamp of a record that is known to have been written. */
bool hm_pool_reader_next_until(HmPoolReader *reader, uint64_t stamp, HmLogRecord *record);

/* Gives back the chunks of a process that exited or exec'd at `time`. Its records have been taken. */
void hm_pool_reader_reclaim(HmPoolReader *reader, uint32_t pid, uint64_t time);
