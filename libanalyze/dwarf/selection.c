#include "dwarf/selection.h"

#include "base/error.h"
#include "dwarf/extract.h"
#include "layout/archive.h"
#include "layout/build.h"
#include "layout/nearest.h"
#include "layout/spelling.h"

static bool add_file(HmElfFile *file, void *extractor, GError **error)
{
    return hm_extractor_add(extractor, file, error);
}

static HmLayout *extract_all(const char *path, GError **error)
{
    if (!hm_can_extract()) {
        hm_fail(
            error, HM_ERROR_UNSUPPORTED,
            "this hitmap was built without libdw, and reads no DWARF; describe the types with HITMAP_LAYOUT");
        return NULL;
    }
    g_autoptr(HmExtractor) extractor = hm_extractor_new(HM_EXTRACT_ALL_TYPES);
    g_autoptr(HmLayout) all =
        hm_visit_elf_files(path, add_file, extractor, error) ? hm_extractor_finish(extractor, error) : NULL;
    if (!all || !hm_layout_is_empty(all))
        return g_steal_pointer(&all);
    hm_fail(
        error, HM_ERROR_NOT_FOUND,
        "%s has no DWARF that describes a struct or a global, and no debug file that does; build it with -g",
        path);
    return NULL;
}

static bool fail_name(const HmLayout *all, const char *name, const char *path, GError **error)
{
    HmNearest nearest = {.wanted = name};
    hm_nearest_offer_keys(&nearest, all->types);
    hm_nearest_offer_keys(&nearest, all->bindings_by_name);
    return hm_fail(error, HM_ERROR_NOT_FOUND, "there is no type or global %s in %s; the nearest is %s", name,
                   path, nearest.best);
}

HmLayout *hm_extract_selection(const char *path, char *const *names, GError **error)
{
    g_autoptr(HmLayout) all = extract_all(path, error);
    if (!all)
        return NULL;
    g_autoptr(GPtrArray) types = *names ? g_ptr_array_new() : hm_layout_list_types(all);
    g_autoptr(GHashTable) wanted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char *const *spelling = names; *spelling; spelling++) {
        g_autofree char *name = hm_tidy_type(*spelling);
        const HmType *type = hm_layout_find_type(all, name);
        if (!type && !g_hash_table_contains(all->bindings_by_name, name)) {
            fail_name(all, name, path, error);
            return NULL;
        }
        g_ptr_array_add(types, (void *)type);
        g_hash_table_add(wanted, g_steal_pointer(&name));
    }
    g_autoptr(GPtrArray) bindings = g_ptr_array_new();
    for (size_t i = 0; i < hm_layout_binding_count(all); i++) {
        const HmBinding *binding = hm_layout_binding(all, i);
        g_auto(HmShape) shape = hm_shape_parse(binding->type, binding->element_size);
        if (!*names || g_hash_table_contains(wanted, binding->name) ||
            g_hash_table_contains(wanted, shape.type))
            g_ptr_array_add(bindings, (void *)binding);
    }
    return hm_layout_subset(all, types, bindings, true);
}
