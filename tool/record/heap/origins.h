/* The stacks that allocate. One becomes an allocation site in the recording once a block of its is used. */
#pragma once

#include "program/images.h"
#include "record/heap/pool_reader.h"
#include "record/journal.h"

typedef struct HmOrigins HmOrigins;

/* Borrows both. */
HmOrigins *hm_origins_new(HmJournal *journal, HmImages *images);
void hm_origins_free(HmOrigins *origins);

/* Takes an HM_LOG_STACK. */
void hm_origins_add(HmOrigins *origins, const HmLogRecord *record);

/* The id of the site, or 0 when the stack is not known. */
uint32_t hm_origins_site(HmOrigins *origins, const HmProcess *process, uint64_t key);
