/* Puts records from many rings into the order in which they happened. Equal times keep their order. */
#pragma once

#include "input/perf/record.h"

typedef struct HmRecordQueue HmRecordQueue;

HmRecordQueue *hm_record_queue_new(void);
void hm_record_queue_free(HmRecordQueue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmRecordQueue, hm_record_queue_free)

/* Copies a record. `format` must last until it is delivered. */
void hm_record_queue_add(HmRecordQueue *queue, const HmRecordFormat *format, const void *bytes, size_t size,
                         uint64_t time);

/* The memory that the waiting records take. */
size_t hm_record_queue_bytes(const HmRecordQueue *queue);

/*
 * Takes the earliest record, unless it is after `horizon`. Its strings last until the next call. One that
 * does not decode has the type HM_RECORD_MALFORMED.
 */
bool hm_record_queue_next(HmRecordQueue *queue, uint64_t horizon, HmRecord *record);
