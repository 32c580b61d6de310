#include "keys.h"

#include "cpu.h"

#include <math.h>
#include <stdlib.h>

bool keys_init(Keys *keys, unsigned row_count, double exponent)
{
    *keys = (Keys){.row_count = row_count};
    if (exponent == 0)
        return true;
    keys->limits = aligned_alloc(ISOLATION, isolated_size(row_count * sizeof(uint32_t)));
    if (!keys->limits)
        return false;

    double total = 0, so_far = 0;
    for (unsigned row = 0; row < row_count; row++)
        total += pow(row + 1, -exponent);
    for (unsigned row = 0; row < row_count; row++) {
        so_far += pow(row + 1, -exponent);
        keys->limits[row] = (uint32_t)(so_far / total * UINT32_MAX);
    }
    return true;
}

void keys_clear(Keys *keys)
{
    free(keys->limits);
}

unsigned keys_pick(const Keys *keys, Random *random)
{
    if (!keys->limits)
        return random_below(random, keys->row_count);

    uint32_t draw = random_below(random, UINT32_MAX);
    unsigned low = 0, high = keys->row_count - 1;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (draw < keys->limits[middle])
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

unsigned keys_pick_other(const Keys *keys, Random *random, unsigned taken)
{
    if (!keys->limits)
        return (taken + 1 + random_below(random, keys->row_count - 1)) % keys->row_count;
    unsigned row = keys_pick(keys, random);
    return row == taken ? (row + 1) % keys->row_count : row;
}
