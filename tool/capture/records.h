/* The kernel's records, parsed, and merged from many rings into the order in which they happened. */
#pragma once

#include "capture/perf.h"
#include "isa/isa.h"

typedef struct {
    uint32_t type; /* PERF_RECORD_SAMPLE and so on */
    uint32_t pid, tid, cpu;
    uint64_t time;
    uint64_t event_id;
    char *text; /* a mapping's path, or a task's name */
    union {
        struct {
            uint64_t ip;
            bool has_registers; /* of a 64-bit task */
            HmRegisters registers;
        } sample;
        HmMappingEvent mapping;
        bool is_exec;
        struct {
            uint32_t pid, tid;
        } parent;
        uint64_t lost;
    };
} HmRecord;

typedef struct HmRecords HmRecords;

HmRecords *hm_records_new(void);
void hm_records_free(HmRecords *records);

/* Empties a ring of events that were made with hm_perf_attributes. */
void hm_records_take(HmRecords *records, HmRing *ring);

/* Visits and drops the records up to `horizon`. Later ones wait: another ring may still hold earlier ones. */
typedef void HmRecordVisitor(const HmRecord *record, void *context);
void hm_records_deliver(HmRecords *records, uint64_t horizon, HmRecordVisitor *visit, void *context);
