/*
 * A result as one page that needs no other file. It holds the verb's JSON document and the script that draws
 * it, so it shows no figure that the JSON lacks.
 */
#pragma once

#include "render/json_values.h"

/*
 * Turns `out`, which holds the result as text without colour, into the page. That text is shown where scripts
 * may not run. `verb` names a page of main.js. Frees the document.
 */
void hm_html_wrap(const char *verb, json_object *document, GString *out);
