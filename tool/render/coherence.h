/* The model's counts, as text and as JSON. */
#pragma once

#include "profile/profile.h"
#include "render/json_values.h"
#include "term/page.h"

/* "8 cores on 2 sockets, 64-byte lines". The caller frees it. */
char *hm_describe_machine(const HmProfile *profile);

void hm_print_line_coherence(HmPage *page, int indent, const HmLine *line, const HmProfile *profile);

/* A section each for scans and for stores that change nothing, where there are any. */
void hm_print_model_tables(HmPage *page, int indent, const HmModelFigures *figures, bool everything);

void hm_print_model_totals(HmPage *page, int indent, const HmProfile *profile);

/* Both give null for NULL. */
json_object *hm_coherence_to_json(const HmCoherence *counts);
json_object *hm_model_to_json(const HmModelFigures *figures);
