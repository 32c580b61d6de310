#include "api/options.h"

#include "base/error.h"
#include "layout/given.h"

hitmap_options *hitmap_options_new(void)
{
    return g_new0(hitmap_options, 1);
}

void hitmap_options_free(hitmap_options *options)
{
    if (!options)
        return;
    g_free(options->symfs);
    g_free(options->baseline);
    g_strfreev(options->layouts);
    g_strfreev(options->rules);
    g_free(options);
}

static void replace(char **option, const char *path)
{
    g_free(*option);
    *option = g_strdup(path);
}

static void append(char ***paths, const char *path)
{
    guint count = *paths ? g_strv_length(*paths) : 0;
    if (!path)
        return;
    *paths = g_renew(char *, *paths, count + 2);
    (*paths)[count] = g_strdup(path);
    (*paths)[count + 1] = NULL;
}

void hitmap_options_set_line_size(hitmap_options *options, uint32_t bytes)
{
    options->line_size = bytes;
}

void hitmap_options_set_symfs(hitmap_options *options, const char *folder)
{
    replace(&options->symfs, folder);
}

void hitmap_options_add_layout(hitmap_options *options, const char *path)
{
    append(&options->layouts, path);
}

void hitmap_options_add_rules(hitmap_options *options, const char *path)
{
    append(&options->rules, path);
}

void hitmap_options_set_baseline(hitmap_options *options, const char *path)
{
    replace(&options->baseline, path);
}

bool hm_api_analysis_options(const hitmap_options *options, HmAnalysisOptions *analysis, HmLayout **tables,
                             GError **error)
{
    *analysis = (HmAnalysisOptions){0};
    if (!options)
        return true;
    if (options->line_size && !hm_line_size_is_valid(options->line_size))
        return hm_fail(error, HM_ERROR_INVALID, "a line has 32, 64, 128 or 256 bytes, not %u",
                       options->line_size);
    if (options->symfs && !g_file_test(options->symfs, G_FILE_TEST_IS_DIR))
        return hm_fail(error, HM_ERROR_NOT_FOUND, "symfs must be a folder, which %s is not", options->symfs);
    if (!hm_layout_open_given(options->layouts, tables, error))
        return false;
    *analysis =
        (HmAnalysisOptions){.line_size = options->line_size, .tables = *tables, .symfs = options->symfs};
    return true;
}
