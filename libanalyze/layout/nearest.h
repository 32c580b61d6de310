/* The name that somebody most likely meant. */
#pragma once

#include <glib.h>

/* Starts as {wanted}. */
typedef struct {
    const char *wanted;
    const char *best; /* NULL until a name is offered */
    size_t distance;
} HmNearest;

/* `name` must last as long as `best` is used. */
void hm_nearest_offer(HmNearest *nearest, const char *name);

void hm_nearest_offer_keys(HmNearest *nearest, GHashTable *table);

/* "; the nearest is Slot", or nothing. The caller frees it. */
char *hm_nearest_hint(const HmNearest *nearest);
