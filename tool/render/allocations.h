/* Where a line's memory came from, and who called its code: in text and in JSON. */
#pragma once

#include "profile/profile.h"
#include "render/json_values.h"
#include "term/page.h"

/* Each prints a table of at most `most` rows, or nothing. */
void hm_print_allocations(HmPage *page, int indent, const HmLine *line, uint32_t line_size, size_t most);
void hm_print_callers(HmPage *page, int indent, const HmLine *line, size_t most);

json_object *hm_allocations_to_json(const HmLine *line, uint32_t line_size);

/* null for a source that takes no stacks. */
json_object *hm_callers_to_json(const HmLine *line, const HmSource *source);
