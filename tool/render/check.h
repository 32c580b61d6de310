/* The results of a check, in each output format. */
#pragma once

#include "render/render.h"
#include "rules/check.h"

/* With the option `everything`, text lists the rules that hold too. */
typedef void HmCheckRenderer(const HmCheck *check, const HmRenderOptions *options, GString *out);

HmCheckRenderer hm_render_check_text;
HmCheckRenderer hm_render_check_json;
HmCheckRenderer hm_render_check_junit;
HmCheckRenderer hm_render_check_sarif;
HmCheckRenderer hm_render_check_github;

/* The check's mistakes as annotations. */
void hm_render_mistakes_github(const HmCheck *check, GString *out);

/* All that there is to say of a result, as printable lines without the last newline. The caller frees it. */
char *hm_result_details(const HmResult *result);

/* "3 hold, 1 broken, 1 assumed." The caller frees it. */
char *hm_check_summary(const HmCheck *check);

/* The path from the top of the checkout, which is GITHUB_WORKSPACE or else the current folder. Outside that
 * it is absolute. The caller frees it. */
char *hm_workspace_path(const char *path);
