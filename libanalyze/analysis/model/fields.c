#include "analysis/model/fields.h"

#include <string.h>

/*
 * Two fields are related if this part of one's fetches go with a fetch of the other. Threads that pick one of
 * two fields at random reach about two thirds.
 */
#define NEARLY_ALWAYS 0.8

/* What a field has to do with one other. */
typedef struct {
    uint64_t followed; /* its fetches by a thread that had fetched the other since its last of this one */
    double waits;
} Link;

typedef struct {
    HmSpan span;
    uint64_t fetches;
    uint32_t takers, transfers; /* in the round in hand */
} Field;

struct HmFields {
    uint32_t count, room;
    Field *fields;
    Link *links; /* `room` rows of `room` */
    uint32_t round;
    uint32_t wanted; /* a bit for each field that has takers in that round */
};

HmFields *hm_fields_new(void)
{
    return g_new0(HmFields, 1);
}

void hm_fields_free(HmFields *fields)
{
    g_free(fields->fields);
    g_free(fields->links);
    g_free(fields);
}

static Link *link_of(const HmFields *fields, uint32_t field, uint32_t other)
{
    return &fields->links[field * fields->room + other];
}

static void grow(HmFields *fields)
{
    size_t room = MAX(2, 2 * fields->room);
    Link *links = g_new0(Link, room * room);
    for (size_t i = 0; i < fields->count; i++)
        memcpy(links + i * room, link_of(fields, i, 0), fields->count * sizeof *links);
    g_free(fields->links);
    fields->links = links;
    fields->fields = g_renew(Field, fields->fields, room);
    fields->room = room;
}

uint32_t hm_fields_find(const HmFields *fields, HmSpan span)
{
    for (uint32_t i = 0; i < fields->count; i++)
        if (fields->fields[i].span.offset == span.offset && fields->fields[i].span.size == span.size)
            return i;
    return HM_NO_FIELD;
}

uint32_t hm_fields_add(HmFields *fields, HmSpan span)
{
    uint32_t known = hm_fields_find(fields, span);
    if (known != HM_NO_FIELD || fields->count == HM_MOST_FIELDS)
        return known;
    if (fields->count == fields->room)
        grow(fields);
    fields->fields[fields->count] = (Field){.span = span};
    return fields->count++;
}

void hm_fields_fetch(HmFields *fields, HmFetcher *fetcher, uint32_t field, bool writes)
{
    /* The load and the store of x++ both miss, but they are one use of the field. */
    bool is_new = !(writes && fetcher->loaded >> field & 1);
    fetcher->loaded = writes ? fetcher->loaded & ~(1U << field) : fetcher->loaded | 1U << field;
    fields->fields[field].fetches += is_new;

    uint8_t moving = field;
    for (uint32_t i = 0; i < fetcher->count; i++) {
        uint8_t other = fetcher->recent[i];
        fetcher->recent[i] = moving;
        if (other == field)
            return;
        link_of(fields, field, other)->followed += is_new;
        moving = other;
    }
    fetcher->recent[fetcher->count++] = moving;
}

static void end_round(HmFields *fields)
{
    uint32_t takers = 0;
    for (uint32_t left = fields->wanted; left; left &= left - 1)
        takers += fields->fields[__builtin_ctz(left)].takers;
    for (uint32_t left = fields->wanted; left; left &= left - 1) {
        uint32_t own = __builtin_ctz(left);
        const Field *field = &fields->fields[own];
        /* The second term limits what is blamed on all the other fields together to half the transfers. */
        double each = (double)field->transfers / MAX(takers, 2 * (takers - field->takers));
        for (uint32_t others = fields->wanted & ~(1U << own); others; others &= others - 1)
            link_of(fields, own, __builtin_ctz(others))->waits +=
                each * fields->fields[__builtin_ctz(others)].takers;
    }
    for (; fields->wanted; fields->wanted &= fields->wanted - 1) {
        Field *field = &fields->fields[__builtin_ctz(fields->wanted)];
        field->takers = field->transfers = 0;
    }
}

/* A thread does not wait behind itself, so it has one place in a round's queue. */
void hm_fields_queue(HmFields *fields, HmFetcher *fetcher, uint32_t field, uint32_t round)
{
    if (fields->round != round)
        end_round(fields);
    fields->round = round;
    if (fetcher->round != round) {
        fetcher->round = round;
        fetcher->wanted = field;
        fields->fields[field].takers++;
        fields->wanted |= 1U << field;
    }
    fields->fields[field].transfers += fetcher->wanted == field;
}

void hm_fields_finish(HmFields *fields)
{
    end_round(fields);
}

static uint64_t fetches_that_follow(const HmFields *fields, uint32_t field, uint32_t other)
{
    uint64_t followed = link_of(fields, field, other)->followed;
    return followed >= NEARLY_ALWAYS * fields->fields[field].fetches ? followed : 0;
}

uint64_t hm_fields_joint_fetches(const HmFields *fields, uint32_t a, uint32_t b)
{
    if (a == HM_NO_FIELD || b == HM_NO_FIELD)
        return 0;
    return MAX(fetches_that_follow(fields, a, b), fetches_that_follow(fields, b, a));
}

uint64_t hm_fields_waits(const HmFields *fields, uint32_t field, uint32_t other)
{
    if (field >= fields->count || other >= fields->count ||
        hm_spans_overlap(fields->fields[field].span, fields->fields[other].span))
        return 0;
    return link_of(fields, field, other)->waits;
}
