/*
 * Whether an access communicates: it reads what another core wrote since this one last used those bytes, or
 * it writes bytes of which another core has the current value. No layout can save such an access its miss.
 * The cost does not grow with the cores, since each catches up on the writes when it next looks.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    HM_BYTES_TRACKED = 64 /* a bit for each, in the masks below */
};

typedef struct {
    uint64_t mask, epoch;
} HmOverwrite;

/* The history of up to 64 bytes of a line, over all cores. Starts as zeros. */
typedef struct {
    uint64_t used, written;
    uint64_t shared;         /* several cores have the current value */
    uint64_t epoch;          /* counts the writes that outdated another core's value */
    HmOverwrite *overwrites; /* each byte's last such write, oldest first */
    uint8_t count, capacity;
} HmBytes;

/* Which of those bytes one core has the current value of. Starts as zeros. */
typedef struct {
    uint64_t current; /* the bytes whose value it had at `epoch` */
    uint64_t epoch;
} HmByteView;

void hm_bytes_overwrite(HmBytes *bytes, uint64_t mask);
void hm_bytes_clear(HmBytes *bytes);

static inline uint64_t hm_byte_mask(uint32_t offset, uint32_t size)
{
    return UINT64_MAX >> (HM_BYTES_TRACKED - size) << offset;
}

/* Makes the access, and returns whether it communicates. */
static inline bool hm_bytes_access(HmBytes *bytes, HmByteView *view, uint64_t mask, bool writes)
{
    if (view->epoch != bytes->epoch)
        for (unsigned i = bytes->count; i-- > 0 && bytes->overwrites[i].epoch > view->epoch;)
            view->current &= ~bytes->overwrites[i].mask;
    uint64_t others = mask & bytes->used & ~view->current, exchanged;
    if (writes) {
        exchanged = others | (mask & bytes->shared);
        if (exchanged)
            hm_bytes_overwrite(bytes, exchanged);
        bytes->written |= mask;
    } else {
        exchanged = others & bytes->written;
        bytes->shared |= others;
    }
    bytes->used |= mask;
    *view = (HmByteView){view->current | mask, bytes->epoch};
    return exchanged != 0;
}
