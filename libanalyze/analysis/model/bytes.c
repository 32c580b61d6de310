#include "analysis/model/bytes.h"

#include <glib.h>

void hm_bytes_overwrite(HmBytes *bytes, uint64_t mask)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < bytes->count; i++)
        if (bytes->overwrites[i].mask &= ~mask)
            bytes->overwrites[kept++] = bytes->overwrites[i];
    if (kept == bytes->capacity) {
        bytes->capacity = MAX(1, 2 * kept);
        bytes->overwrites = g_renew(HmOverwrite, bytes->overwrites, bytes->capacity);
    }
    bytes->overwrites[kept] = (HmOverwrite){mask, ++bytes->epoch};
    bytes->count = kept + 1;
    bytes->shared &= ~mask;
}

void hm_bytes_clear(HmBytes *bytes)
{
    g_free(bytes->overwrites);
}
