#include "record/heap/obstacles.h"

#define REST "The rest is recorded, and --base-type can name its fields."

static bool has_allocator(HmImage *image)
{
    static const char *const entries[] = {"malloc",    "je_malloc", "_rjem_malloc", "_rjem_mallocx",
                                          "tc_malloc", "mi_malloc", "rpmalloc",     "mi_malloc_aligned"};
    const HmSymbols *functions = hm_image_functions(image);
    for (size_t i = 0; i < hm_symbols_count(functions); i++)
        for (size_t j = 0; j < G_N_ELEMENTS(entries); j++)
            if (g_str_equal(hm_symbols_get(functions, i)->name, entries[j]))
                return true;
    return false;
}

char *hm_heap_obstacle(HmImage *executable)
{
    g_autofree char *name = g_path_get_basename(executable->file->name);
    if (hm_is_go_program(executable->file))
        return g_strdup_printf("--heap cannot name Go objects: %s has Go's own allocator built in. " REST,
                               name);
    /* The dynamic linker asks for no interpreter either, and may be run by name. */
    if (!hm_image_segment(executable, PT_INTERP) && !g_str_has_prefix(name, "ld-"))
        return g_strdup_printf("--heap cannot name heap objects in %s: it is statically linked, and loads no "
                               "library. " REST,
                               name);
    if (has_allocator(executable))
        return g_strdup_printf("--heap cannot name heap objects in %s: it has an allocator built in. " REST,
                               name);
    return NULL;
}
