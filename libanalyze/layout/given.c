#include "layout/given.h"

bool hm_layout_open_given(char *const *paths, HmLayout **tables, GError **error)
{
    g_autoptr(HmLayout) all = paths && *paths ? hm_layout_new() : NULL;
    *tables = NULL;
    for (; all && *paths; paths++) {
        g_autoptr(HmLayout) more = hm_layout_open(*paths, error);
        if (!more || !hm_layout_merge(all, more, error))
            return false;
    }
    *tables = g_steal_pointer(&all);
    return true;
}
