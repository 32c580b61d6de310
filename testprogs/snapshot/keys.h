/* Which row a client picks. */
#pragma once

#include "random.h"

#include <stdbool.h>

typedef struct {
    unsigned row_count;
    uint32_t *limits; /* NULL for uniform keys; else each row's cumulative share, of UINT32_MAX */
} Keys;

/* Row i gets the weight 1 / (i + 1)^exponent, so 0 is uniform. Sets errno on failure. */
bool keys_init(Keys *keys, unsigned row_count, double exponent);
void keys_clear(Keys *keys);

unsigned keys_pick(const Keys *keys, Random *random);

/* There must be at least two rows. */
unsigned keys_pick_other(const Keys *keys, Random *random, unsigned taken);
