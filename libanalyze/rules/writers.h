/* Who wrote each field of each type in a recording. Fields go by name, so the answer holds for a later build.
 */
#pragma once

#include "rules/observed.h"

typedef struct {
    GPtrArray *writers; /* HmUser, by tid */
    double share; /* the report's sum for the field; for a nested struct, that of the lines which it lists */
} HmFieldUse;

/* The caller frees the table with g_hash_table_unref. */
GHashTable *hm_writers_collect(const HmObserved *observed);

/* NULL if the field was not seen in use. */
const HmFieldUse *hm_writers_find(GHashTable *writers, const char *type, const char *field);
