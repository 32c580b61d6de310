/* A part of a layout. All that it holds has been checked once, so nothing here can fail. */
#include "layout/build.h"
#include "layout/spelling.h"

HmLayout *hm_layout_subset(const HmLayout *layout, const GPtrArray *types, const GPtrArray *bindings,
                           bool detach)
{
    HmLayout *subset = hm_layout_new();
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    if (types)
        g_ptr_array_extend(wanted, (GPtrArray *)types, NULL, NULL);
    for (guint i = 0; bindings && i < bindings->len; i++) {
        HmBinding binding = *(const HmBinding *)bindings->pdata[i];
        if (detach)
            binding.has_address = binding.preemptible = false;
        hm_layout_add_binding(subset, &binding, NULL);
        g_auto(HmShape) shape = hm_shape_parse(binding.type, binding.element_size);
        g_ptr_array_add(wanted, (void *)hm_layout_find_type(layout, shape.type));
    }
    for (guint i = 0; i < wanted->len; i++) {
        const HmType *type = wanted->pdata[i];
        if (!type || hm_layout_find_type(subset, type->name))
            continue;
        hm_layout_add_type(subset, type, NULL);
        for (guint j = 0; j < type->fields->len; j++) {
            const HmField *field = &g_array_index(type->fields, HmField, j);
            hm_layout_add_field(subset, type->name, field, NULL);
            g_ptr_array_add(wanted, (void *)hm_layout_field_type(layout, field));
        }
    }
    return subset;
}
