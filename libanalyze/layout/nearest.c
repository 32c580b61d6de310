#include "layout/nearest.h"

#include <stdbool.h>
#include <string.h>

enum {
    COMPARED = 128 /* bytes of each name */
};

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[COMPARED + 1], length = strnlen(b, COMPARED);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; i < COMPARED && a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(a[i]) != g_ascii_tolower(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

/* "ns::Slot", "Slot<int>" and "Slot@slots.c" are all fuller names for Slot. */
static bool is_fuller_name(const char *name, const char *wanted)
{
    const char *at = *wanted ? strstr(name, wanted) : NULL;
    return at && (at == name || at[-1] == ':') && strchr("@<", at[strlen(wanted)]);
}

void hm_nearest_offer(HmNearest *nearest, const char *name)
{
    size_t distance = is_fuller_name(name, nearest->wanted) ? 0 : edit_distance(nearest->wanted, name);
    if (!nearest->best || distance < nearest->distance ||
        (distance == nearest->distance && strcmp(name, nearest->best) < 0))
        *nearest = (HmNearest){nearest->wanted, name, distance};
}

void hm_nearest_offer_keys(HmNearest *nearest, GHashTable *table)
{
    GHashTableIter iterator;
    void *name;
    for (g_hash_table_iter_init(&iterator, table); g_hash_table_iter_next(&iterator, &name, NULL);)
        hm_nearest_offer(nearest, name);
}

char *hm_nearest_hint(const HmNearest *nearest)
{
    return nearest->best ? g_strconcat("; the nearest is ", nearest->best, NULL) : g_strdup("");
}
