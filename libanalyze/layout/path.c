#include "layout/path.h"

#include <string.h>

#include "base/error.h"
#include "layout/build.h"
#include "layout/spelling.h"

typedef struct {
    const HmLayout *layout;
    const char *origin;    /* of the binding that the path belongs to */
    uint64_t root_address; /* as HmBinding.address; 0 if unknown */
    const char *path, *rest;
    HmRoute *route;

    /* What the path has reached so far. */
    const HmType *type; /* NULL without a table */
    uint64_t rank;
    uint64_t strides[HM_MAX_RANK];
} Walk;

static char *path_so_far(const Walk *walk)
{
    return g_strndup(walk->path, walk->rest - walk->path);
}

/* Static variables can share a name. The nearest wins: one from a macro, then the same address, then the same
 * file. */
static const HmBinding *find_binding(const Walk *walk, const char *name, bool pointers_only)
{
    const GPtrArray *candidates = g_hash_table_lookup(walk->layout->bindings_by_name, name);
    const HmBinding *best = NULL;
    int best_score = -1;
    for (guint i = 0; candidates && i < candidates->len; i++) {
        const HmBinding *binding = candidates->pdata[i];
        bool same_file = g_str_equal(binding->origin, walk->origin);
        int score = 8 * !binding->is_extracted + 4 * (same_file && binding->address == walk->root_address) +
                    2 * same_file + (binding->kind == HM_BINDING_GLOBAL);
        if (score > best_score && (!pointers_only || binding->kind == HM_BINDING_POINTER)) {
            best = binding;
            best_score = score;
        }
    }
    return best;
}

static void arrive_at_element(Walk *walk, const HmBinding *binding)
{
    g_auto(HmShape) shape = hm_shape_parse(binding->type, binding->element_size);
    walk->type = hm_layout_find_type(walk->layout, shape.type);
    walk->rank = shape.rank;
    memcpy(walk->strides, shape.strides, sizeof(walk->strides));
    walk->route->size = binding->element_size;
}

static bool fail_syntax(GError **error)
{
    return hm_fail(error, HM_ERROR_INVALID, "a path holds only a variable, '.', '->' and indices in digits");
}

static bool take_root(Walk *walk, GError **error)
{
    walk->rest += hm_path_root_length(walk->path);
    if (walk->rest == walk->path || !strchr(".-[", *walk->rest))
        return fail_syntax(error);
    g_autofree char *name = path_so_far(walk);
    const HmBinding *root = find_binding(walk, name, false);
    if (!root)
        return hm_fail(error, HM_ERROR_NOT_FOUND, "%s has no HITMAP_GLOBAL or HITMAP_POINTER", name);
    walk->route->root = root;
    if (root->kind == HM_BINDING_GLOBAL)
        arrive_at_element(walk, root);
    return true;
}

static bool take_index(Walk *walk, uint64_t index, GError **error)
{
    HmRoute *route = walk->route;
    g_autofree char *so_far = path_so_far(walk);
    const HmBinding *pointer = find_binding(walk, so_far, true);
    bool at_global = route->root->kind == HM_BINDING_GLOBAL && g_str_equal(so_far, route->root->name);

    if (at_global && !pointer) {
        arrive_at_element(walk, route->root);
    } else if (walk->rank > 0) {
        route->size = walk->strides[0];
        memmove(walk->strides, walk->strides + 1, --walk->rank * sizeof(walk->strides[0]));
    } else if (!pointer) {
        return hm_fail(error, HM_ERROR_NOT_FOUND, "%s has no HITMAP_POINTER or HITMAP_ARRAY to give its type",
                       so_far);
    } else {
        if (route->load_count == HM_MAX_PATH_LOADS)
            return hm_fail(error, HM_ERROR_INVALID, "it goes through more than %d pointers",
                           HM_MAX_PATH_LOADS);
        if (!pointer->is_inline) {
            route->load_offsets[route->load_count++] = route->offset;
            route->offset = 0;
        }
        arrive_at_element(walk, pointer);
    }
    route->offset += index * route->size;
    return true;
}

/* A table may list `a.b` as one field, so the longest listed name that starts the rest is taken. */
static bool take_field(Walk *walk, const char *names, GError **error)
{
    g_autofree char *so_far = path_so_far(walk);
    if (!walk->type || walk->rank > 0)
        return hm_fail(error, HM_ERROR_NOT_FOUND,
                       "the type of %s has no HITMAP_LAYOUT, or no HITMAP_NESTED names it", so_far);
    const HmField *found = NULL;
    for (guint i = 0; i < walk->type->fields->len; i++) {
        const HmField *field = &g_array_index(walk->type->fields, HmField, i);
        size_t length = strlen(field->name);
        if (g_str_has_prefix(names, field->name) && strchr(".-[", names[length]) &&
            (!found || length > strlen(found->name)))
            found = field;
    }
    size_t length = hm_path_root_length(names);
    if (!found && (length == 0 || !strchr(".-[", names[length])))
        return fail_syntax(error);
    if (!found)
        return hm_fail(error, HM_ERROR_NOT_FOUND, "the table for %s does not list %.*s", walk->type->name,
                       (int)length, names);

    walk->rest = names + strlen(found->name);
    walk->type = hm_layout_field_type(walk->layout, found);
    walk->rank = found->rank;
    memcpy(walk->strides, found->strides, sizeof(walk->strides));
    walk->route->offset += found->offset;
    walk->route->size = found->size;
    walk->route->bit_shift = found->bit_shift;
    walk->route->bit_width = found->kind == HM_FIELD_BITS ? found->bit_width : 0;
    return true;
}

static bool take_step(Walk *walk, GError **error)
{
    if (walk->rest[0] == '.')
        return take_field(walk, walk->rest + 1, error);
    if (g_str_has_prefix(walk->rest, "->"))
        return take_index(walk, 0, error) && take_field(walk, walk->rest + 2, error);
    if (walk->rest[0] != '[' || !g_ascii_isdigit(walk->rest[1]))
        return fail_syntax(error);

    char *end;
    uint64_t index = g_ascii_strtoull(walk->rest + 1, &end, 0);
    if (*end != ']')
        return fail_syntax(error);
    if (!take_index(walk, index, error))
        return false;
    walk->rest = end + 1;
    return true;
}

static bool walk_path(const HmLayout *layout, const HmBinding *binding, const char *path,
                      uint64_t root_address, HmRoute *route, GError **error)
{
    *route = (HmRoute){0};
    Walk walk = {.layout = layout,
                 .origin = binding->origin,
                 .root_address = root_address,
                 .path = path,
                 .rest = path,
                 .route = route};
    if (!take_root(&walk, error))
        return false;
    while (*walk.rest)
        if (!take_step(&walk, error))
            return false;
    return true;
}

bool hm_route_to_pointer(const HmLayout *layout, const HmBinding *binding, HmRoute *route, GError **error)
{
    *route = (HmRoute){.root = binding};
    if (!binding->is_path || walk_path(layout, binding, binding->name, binding->address, route, error))
        return true;
    g_prefix_error(error, "%s: cannot follow HITMAP_POINTER(%s): ", binding->origin, binding->name);
    return false;
}

static bool check_integer(const HmRoute *route, GError **error)
{
    bool fits = route->size >= 1 && route->size <= 8 &&
                (route->bit_width > 0 || __builtin_popcountll(route->size) == 1);
    return fits || hm_fail(error, HM_ERROR_INVALID, "it is not an integer of 1, 2, 4 or 8 bytes");
}

bool hm_route_to_count(const HmLayout *layout, const HmBinding *binding, HmRoute *route, GError **error)
{
    if (walk_path(layout, binding, binding->count_path, binding->count_address, route, error) &&
        check_integer(route, error))
        return true;
    g_prefix_error(error, "%s: cannot read %s, the count of HITMAP_POINTER(%s): ", binding->origin,
                   binding->count_path, binding->name);
    return false;
}
