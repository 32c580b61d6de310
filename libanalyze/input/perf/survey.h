/*
 * A first look at a perf.data's records. perf writes each CPU's ring in turn, so they are out of order; this
 * finds how far, and so how long each must wait for its turn.
 */
#pragma once

#include "input/perf/header.h"

enum {
    HM_SURVEY_BLOCK = 1024 /* records */
};

typedef struct {
    GArray *horizons;      /* uint64_t: for each block of records, the earliest time in it or after it */
    GArray *news_times;    /* uint64_t, ascending: of all records but samples. NULL if they are too many. */
    uint64_t first_sample; /* the earliest one's time */
    uint64_t lost;         /* records, beyond those that are reported where they were lost */
} HmSurvey;

HmSurvey *hm_survey_new(HmPerfHeader *header, GError **error);
void hm_survey_free(HmSurvey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmSurvey, hm_survey_free)

typedef struct {
    HmPerfEvent *event; /* one with its format; NULL for a record that is not replayed */
    uint64_t time;
    uint64_t lost;
} HmTimedRecord;

/* The part of hm_survey_time_record for what is no sample. */
bool hm_survey_time_news(const HmPerfHeader *header, const uint8_t *bytes, size_t size, HmTimedRecord *record,
                         GError **error);

/* Finds a record's event and time. Those that are replayed make up the blocks. */
static inline bool hm_survey_time_record(const HmPerfHeader *header, uint32_t type, const uint8_t *bytes,
                                         size_t size, HmTimedRecord *record, GError **error)
{
    *record = (HmTimedRecord){0};
    if (type == HM_RECORD_MALFORMED || type >= HM_PERF_ATTRIBUTES)
        return true;
    record->event = hm_perf_header_usual_event(header) ?: hm_perf_header_event_of(header, bytes, size);
    if (!record->event)
        return hm_perf_file_damaged(&header->file, "it has records, but no events", error);
    if (type != PERF_RECORD_SAMPLE)
        return hm_survey_time_news(header, bytes, size, record, error);
    record->time = hm_sample_time(&record->event->format, bytes, size);
    return true;
}
