/* A what-if in each output format. */
#pragma once

#include "render/json_values.h"
#include "render/render.h"
#include "whatif/whatif.h"

/* The answer in one line. Allocated. */
char *hm_whatif_summary(const HmWhatIf *whatif);

void hm_render_whatif_text(const HmWhatIf *whatif, const HmRenderOptions *options, GString *out);
json_object *hm_whatif_to_json(const HmWhatIf *whatif);
