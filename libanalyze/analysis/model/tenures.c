#include "analysis/model/tenures.h"

#include <glib.h>
#include <string.h>

enum {
    FEW_HOLDERS = 4
};

HmTenures *hm_tenures_new(uint32_t line_size)
{
    uint16_t parts = MAX(1, line_size / HM_BYTES_TRACKED);
    HmTenures *tenures = g_malloc0(sizeof *tenures + parts * sizeof(HmBytes));
    tenures->parts = parts;
    return tenures;
}

void hm_tenures_free(HmTenures *tenures)
{
    if (!tenures)
        return;
    for (size_t i = 0; i < tenures->parts; i++)
        hm_bytes_clear(&tenures->bytes[i]);
    g_free(tenures->holders);
    g_free(tenures->by_core);
    g_free(tenures);
}

void hm_tenures_forget(HmTenures *tenures)
{
    for (size_t i = 0; i < tenures->parts; i++) {
        hm_bytes_clear(&tenures->bytes[i]);
        tenures->bytes[i] = (HmBytes){0};
    }
    for (size_t i = 0; i < tenures->count; i++)
        memset(hm_tenures_holder_at(tenures, i)->views, 0, tenures->parts * sizeof(HmByteView));
}

HmHolder *hm_tenures_add_holder(HmTenures *tenures, uint16_t core)
{
    size_t size = sizeof(HmHolder) + tenures->parts * sizeof(HmByteView);
    if (tenures->count == tenures->capacity) {
        tenures->capacity = MAX(2, 2 * tenures->capacity);
        tenures->holders = g_realloc_n(tenures->holders, tenures->capacity, size);
    }
    HmHolder *holder = memset(hm_tenures_holder_at(tenures, tenures->count++), 0, size);
    holder->core = core;
    if (tenures->by_core) {
        tenures->by_core[core] = tenures->count;
    } else if (tenures->count > FEW_HOLDERS) {
        tenures->by_core = g_new0(uint16_t, HM_MOST_CORES);
        for (size_t i = 0; i < tenures->count; i++)
            tenures->by_core[hm_tenures_holder_at(tenures, i)->core] = i + 1;
    }
    return holder;
}
