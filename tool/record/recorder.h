/* One recording from start to end: the command or processes, the source, the file, and signals. */
#pragma once

#include "record/source.h"
#include "term/output.h"

typedef struct {
    bool started;       /* from then on, the file is the new recording */
    bool whole;         /* it was written to its end */
    bool succeeded;     /* and nothing was found wrong with it afterwards */
    int command_status; /* 0 when attached */
    uint64_t samples;
    bool counts_accesses; /* in place of samples */
    double seconds;
} HmRecordResult;

/* A failure after the start still waits for the command, and leaves what was written. */
bool hm_record(const HmRecordOptions *options, HmOutput *output, HmRecordResult *result, GError **error);
