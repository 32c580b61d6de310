/* Types and arrays as `hitmap layout` prints them. */
#pragma once

#include "render/render.h"
#include "rules/picture.h"

typedef void HmPictureRenderer(const HmPicture *picture, const HmRenderOptions *options, GString *out);

HmPictureRenderer hm_render_layout_text;
HmPictureRenderer hm_render_layout_json;
