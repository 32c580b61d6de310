/*
 * How the really shared fields of one line bear on each other. A field here is a span of bytes that some
 * access names, and a thread *fetches* it with an access that would miss even if the field had a line to
 * itself.
 *
 * Counting transfers alone would say that parting two such fields gains nothing, since each is fetched as
 * often as before. But a line goes to one core at a time, so cores that want it in the same round of the
 * model's time stand in one queue. If half of them want one field and half another, two lines would halve
 * every wait. So each true transfer is divided among the fields that the round's queue was waiting for, and
 * the part that falls on an unrelated field is false. That part is held to a half: the transfer still has to
 * be made, and the model overstates long queues, since its threads are not slowed by waiting.
 *
 * Two fields are related if threads that fetch one nearly always fetch the other too, as with two cursors
 * that each side reads for every item. Parting those would only turn one wait into two.
 */
#pragma once

#include "evidence/evidence.h"

enum {
    HM_MOST_FIELDS = 32, /* on a line; further ones keep their transfers as they were classed */
    HM_NO_FIELD = HM_MOST_FIELDS,
};

/* The shared fields of one line. */
typedef struct HmFields HmFields;

/* What one thread has fetched of a line's fields. Starts as zeros. */
typedef struct {
    uint8_t recent[HM_MOST_FIELDS]; /* the fields that it has fetched, latest first */
    uint8_t count;
    uint8_t wanted;  /* the field for which it joined the queue of `round` */
    uint32_t round;  /* never 0 once it has joined one */
    uint32_t loaded; /* a bit for each field whose last fetch was a load */
} HmFetcher;

HmFields *hm_fields_new(void);
void hm_fields_free(HmFields *fields);

/* Both return a field's number, or HM_NO_FIELD. */
uint32_t hm_fields_add(HmFields *fields, HmSpan span);
uint32_t hm_fields_find(const HmFields *fields, HmSpan span);

void hm_fields_fetch(HmFields *fields, HmFetcher *fetcher, uint32_t field, bool writes);

/* The thread has made a true transfer for the field. */
void hm_fields_queue(HmFields *fields, HmFetcher *fetcher, uint32_t field, uint32_t round);

/* Call it after the last access, and before the functions below. */
void hm_fields_finish(HmFields *fields);

/* How often the two were fetched together, if they are related. Otherwise 0. */
uint64_t hm_fields_joint_fetches(const HmFields *fields, uint32_t a, uint32_t b);

/* How many of the true transfers for `field` are owed to waiting behind those for `other`. */
uint64_t hm_fields_waits(const HmFields *fields, uint32_t field, uint32_t other);
