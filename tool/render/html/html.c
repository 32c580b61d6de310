#include "render/html/html.h"

#include "render/html/packing.h"
#include "render/render.h"

static const unsigned char style[] = {
#include "render/html/page_style.inc"
    0};

static const unsigned char script[] = {
#include "render/html/page_script.inc"
    0};

/* By which the page's policy allows its own style and script, and nothing else. */
static char *hash_of(const unsigned char *text)
{
    guint8 digest[32];
    gsize size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

void hm_html_wrap(const char *verb, json_object *document, GString *out)
{
    g_autofree char *escaped = g_markup_escape_text(out->str, out->len);
    g_autofree char *style_hash = hash_of(style), *script_hash = hash_of(script);
    g_string_printf(
        out,
        "<!DOCTYPE html>\n"
        "<html lang=\"en\">\n"
        "<head>\n"
        "<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'; "
        "img-src data:; style-src 'sha256-%s'; script-src 'sha256-%s'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<link rel=\"icon\" href=\"data:,\">\n"
        "<title>hitmap %s</title>\n"
        "<style>%s</style>\n"
        "</head>\n"
        "<body data-verb=\"%s\">\n"
        "<script type=\"application/json\" id=\"data\">",
        style_hash, script_hash, verb, style, verb);
    hm_pack_json(document, out);
    json_object_put(document);
    g_string_append_printf(out, "</script>\n<pre>%s</pre>\n<script>%s</script>\n</body>\n</html>\n", escaped,
                           script);
}

static json_object *line_of(const void *profile, size_t index)
{
    return hm_profile_line_to_json(profile, index);
}

void hm_render_html(const HmProfile *profile, G_GNUC_UNUSED const HmRenderOptions *options, GString *out)
{
    hm_render_text(profile, &(HmRenderOptions){0}, out);
    const HmLongArray lines = {profile->lines->len, line_of, profile};
    json_object *document = hm_profile_head_to_json(profile);
    json_object_object_add(document, "lines", hm_long_array_to_json(&lines));
    hm_html_wrap("report", document, out);
}
