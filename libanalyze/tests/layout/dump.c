/* Prints the merged tables of ELF files as JSON, for the toolchain tests. */
#include <stdio.h>

#include "layout/object.h"

static bool merge_file(HmLayout *layout, const char *path, bool by_symbol, GError **error)
{
    g_autoptr(HmLayout) tables = NULL;
    if (by_symbol) {
        tables = hm_layout_open(path, error);
    } else {
        g_autoptr(HmElfFile) file = hm_elf_file_open(path, error);
        tables = file ? hm_layout_read(file, error) : NULL;
    }
    return tables && hm_layout_merge(layout, tables, error);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: layout-dump read|open ELF...\n", stderr);
        return 2;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(HmLayout) layout = hm_layout_new();
    for (int i = 2; i < argc && !error; i++)
        merge_file(layout, argv[i], g_str_equal(argv[1], "open"), &error);
    if (error || !hm_layout_check_paths(layout, &error)) {
        fprintf(stderr, "%s\n", error->message);
        return 2;
    }
    g_autofree char *json = hm_layout_to_json(layout);
    puts(json);
    return 0;
}
