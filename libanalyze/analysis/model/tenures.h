/*
 * Classes one line's transfers. A tenure begins with a core's transfer and lasts until that core's next miss
 * on the line. The transfer is true if any access of the tenure communicates, and false if none does.
 */
#pragma once

#include <stddef.h>

#include "analysis/model/bytes.h"
#include "profile/machine.h"

/* A core that has used the line. */
typedef struct {
    uint16_t core;
    bool in_doubt; /* its tenure has not communicated yet */
    void *visit;   /* the caller's */
    HmByteView views[];
} HmHolder;

typedef struct {
    char *holders;
    uint16_t *by_core; /* a holder's index plus one; NULL while they are few */
    uint16_t count, capacity, parts;
    HmBytes bytes[];
} HmTenures;

HmTenures *hm_tenures_new(uint32_t line_size);
void hm_tenures_free(HmTenures *tenures);

/* For a line that has become new memory: no core has used any of its bytes. */
void hm_tenures_forget(HmTenures *tenures);

static inline HmHolder *hm_tenures_holder_at(const HmTenures *tenures, size_t index)
{
    return (HmHolder *)(tenures->holders + index * (sizeof(HmHolder) + tenures->parts * sizeof(HmByteView)));
}

HmHolder *hm_tenures_add_holder(HmTenures *tenures, uint16_t core);

/* Finds or adds a core's holder. The pointer is valid until the next call. */
static inline HmHolder *hm_tenures_holder(HmTenures *tenures, uint16_t core)
{
    if (tenures->by_core)
        return tenures->by_core[core] ? hm_tenures_holder_at(tenures, tenures->by_core[core] - 1)
                                      : hm_tenures_add_holder(tenures, core);
    for (size_t i = 0; i < tenures->count; i++)
        if (hm_tenures_holder_at(tenures, i)->core == core)
            return hm_tenures_holder_at(tenures, i);
    return hm_tenures_add_holder(tenures, core);
}

typedef struct {
    bool communicates;
    bool proves; /* it shows the holder's last transfer, which may be its own miss, to be true */
} HmNeed;

static inline HmNeed hm_tenures_access(HmTenures *tenures, HmHolder *holder, HmMiss miss, uint32_t offset,
                                       uint32_t size, bool writes)
{
    if (miss.kind != HM_MISS_NONE)
        holder->in_doubt = hm_is_transfer(miss);
    bool communicates = false;
    for (uint32_t end = offset + size, taken; offset < end; offset += taken) {
        uint32_t part = offset / HM_BYTES_TRACKED, start = offset % HM_BYTES_TRACKED;
        taken = end - offset < HM_BYTES_TRACKED - start ? end - offset : HM_BYTES_TRACKED - start;
        communicates |=
            hm_bytes_access(&tenures->bytes[part], &holder->views[part], hm_byte_mask(start, taken), writes);
    }
    HmNeed need = {communicates, communicates && holder->in_doubt};
    holder->in_doubt &= !communicates;
    return need;
}
