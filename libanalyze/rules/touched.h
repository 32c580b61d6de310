/* Every field that has bytes under an access: a report names only the likeliest one at its first byte. */
#pragma once

#include "rules/observed.h"

/* `touch` has its share only for the fields in which it begins. */
typedef void HmTouchedVisitor(const HmType *type, const HmField *field, const HmTouch *touch, void *context);

/* A nested struct is visited, and then its own fields. */
void hm_visit_touched_fields(const HmLayout *tables, const HmTouch *touch, HmTouchedVisitor *visit,
                             void *context);
