#include "mutation.h"

#include <inttypes.h>

#include "events/codec.h"
#include "targets.h"

static size_t below(GRand *random, size_t count)
{
    return g_rand_int(random) % count;
}

/* Faults gather at the ends of ranges, and next to the right value. */
static uint64_t edgy_number(GRand *random, uint64_t old)
{
    uint64_t nudge = below(random, 3) - 1;
    switch (below(random, 5)) {
    case 0:
        return nudge;
    case 1:
        return (UINT64_C(1) << below(random, 64)) + nudge;
    case 2:
        return (UINT64_C(1) << (int[]){31, 32, 56, 63}[below(random, 4)]) + nudge;
    case 3:
        return -(UINT64_C(1) << below(random, 8));
    default:
        return old + (nudge << below(random, 8));
    }
}

static GByteArray *replaced(const uint8_t *bytes, size_t size, size_t start, size_t end, const void *with,
                            size_t length)
{
    GByteArray *out = g_byte_array_append(g_byte_array_new(), bytes, start);
    return g_byte_array_append(g_byte_array_append(out, with, length), bytes + end, size - end);
}

GByteArray *mutate_word(const uint8_t *bytes, size_t size, GRand *random)
{
    size_t width = 4 << below(random, 2);
    if (size < width)
        return NULL;
    size_t at = below(random, size / width) * width;
    uint64_t value = 0;
    memcpy(&value, bytes + at, width);
    value = edgy_number(random, value);
    return replaced(bytes, size, at, at + width, &value, width);
}

/* The word at or after a random place. It is empty at the end of the text. */
static void pick_word(const uint8_t *bytes, size_t size, GRand *random, size_t *start, size_t *end)
{
    for (*start = below(random, size); *start < size && !g_ascii_isalnum(bytes[*start]);)
        ++*start;
    for (*end = *start; *end < size && g_ascii_isalnum(bytes[*end]);)
        ++*end;
    while (*start && *start < size && g_ascii_isalnum(bytes[*start - 1]))
        --*start;
}

GByteArray *mutate_text(const uint8_t *bytes, size_t size, GRand *random)
{
    size_t start, end, other, other_end;
    /* Numbers are worth more changes than their share of the words would get them. */
    for (size_t tries = 1 + below(random, 6); tries; tries--) {
        pick_word(bytes, size, random, &start, &end);
        if (start < end && g_ascii_isdigit(bytes[start])) {
            g_autofree char *old = g_strndup((const char *)bytes + start, end - start);
            g_autofree char *number =
                g_strdup_printf("%" PRIu64, edgy_number(random, g_ascii_strtoull(old, NULL, 10)));
            return replaced(bytes, size, start, end, number, strlen(number));
        }
    }
    pick_word(bytes, size, random, &other, &other_end);
    return replaced(bytes, size, start, end, bytes + other, other_end - other);
}

enum {
    MORE = 0x80, /* in a byte of a number */
};

static void append_number(GByteArray *out, uint64_t value)
{
    for (; value >= MORE; value >>= 7)
        g_byte_array_append(out, &(uint8_t){value | MORE}, 1);
    g_byte_array_append(out, &(uint8_t){value}, 1);
}

static uint64_t take_number(const uint8_t *bytes, size_t size, size_t *at)
{
    uint64_t value = 0;
    for (unsigned shift = 0, more = MORE; more && *at < size; shift += 7) {
        more = bytes[*at] & MORE;
        value |= (uint64_t)(bytes[(*at)++] & ~MORE) << shift % 64;
    }
    return value;
}

static GByteArray *change_number(const uint8_t *fields, size_t size, GRand *random)
{
    size_t start = below(random, size);
    while (start && fields[start - 1] & MORE)
        start--;
    size_t end = start;
    g_autoptr(GByteArray) number = g_byte_array_new();
    append_number(number, edgy_number(random, take_number(fields, size, &end)));
    return replaced(fields, size, start, end, number->data, number->len);
}

/* An access is a group of its own, whose length has to follow its fields. */
static bool change_access(HmEvent *event, GRand *random)
{
    HmAccess *access = event->kind == HM_EVENT_MEMORY_SAMPLE                           ? &event->memory.access
                       : event->kind == HM_EVENT_TRAP || event->kind == HM_EVENT_PROBE ? &event->trap.access
                       : event->kind == HM_EVENT_SAMPLE && event->sample.accesses.count
                           ? &event->sample.accesses.items[below(random, event->sample.accesses.count)]
                           : NULL;
    if (!access)
        return false;
    uint32_t *field =
        (uint32_t *[]){&access->size, &access->flags, &access->role, &access->code, NULL}[below(random, 5)];
    if (field)
        *field = edgy_number(random, *field);
    else
        access->address = edgy_number(random, access->address);
    return true;
}

static GByteArray *change_event(const uint8_t *bytes, size_t size, GRand *random)
{
    GByteArray *out = g_byte_array_new();
    HmEvent event;
    HmEventDecoder decoder = {.at = bytes, .end = bytes + size};
    bool decoded = hm_event_decode(&decoder, &event);
    if (decoded && below(random, 2) && change_access(&event, random)) {
        hm_event_encode(&event, out);
        return out;
    }
    if (decoded && event.kind == HM_EVENT_TRACE && event.trace.size >= sizeof(uint64_t) && below(random, 2)) {
        g_autoptr(GByteArray) words = mutate_word(event.trace.data, event.trace.size, random);
        event.trace.data = words->data;
        hm_event_encode(&event, out);
        return out;
    }
    size_t start = 0;
    take_number(bytes, size, &start);
    size -= start;
    g_autoptr(GByteArray) fields = NULL;
    if (size && decoded && event.kind == HM_EVENT_TABLES && below(random, 2)) {
        fields = mutate_text(bytes + start, size, random);
    } else if (size && below(random, 3)) {
        fields = change_number(bytes + start, size, random);
    } else {
        fields =
            g_byte_array_set_size(g_byte_array_append(g_byte_array_new(), bytes + start, size), size + 16);
        g_byte_array_set_size(fields, LLVMFuzzerMutate(fields->data, size, fields->len));
    }
    append_number(out, fields->len);
    return g_byte_array_append(out, fields->data, fields->len);
}

GByteArray *mutate_events(const uint8_t *bytes, size_t size, GRand *random)
{
    g_autoptr(GByteArray) events = fuzz_bare_events(bytes, size);
    g_autoptr(GArray) bounds = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t at = 0; at <= events->len;) {
        g_array_append_val(bounds, at);
        uint64_t length = take_number(events->data, events->len, &at);
        at += CLAMP(length, 1, events->len + 1);
    }
    size_t count = bounds->len - 1;
    if (!count)
        return NULL;
    const size_t *starts = (const size_t *)bounds->data;
    size_t first = below(random, count), longest = 1U << below(random, 10),
           run = 1 + below(random, MIN(count - first, longest));
    size_t start = starts[first], place = starts[below(random, count + 1)];
    switch (below(random, 8)) {
    case 0:
        return replaced(events->data, events->len, start, starts[first + run], NULL, 0);
    case 1:
        return replaced(events->data, events->len, place, place, events->data + start,
                        starts[first + MIN(run, 8)] - start);
    default: {
        g_autoptr(GByteArray) changed = change_event(events->data + start, starts[first + 1] - start, random);
        size_t end = below(random, 4) ? starts[first + 1] : start;
        return replaced(events->data, events->len, start, end, changed->data, changed->len);
    }
    }
}
