#include "render/rows.h"

#include <string.h>

#include "base/order.h"

const char *hm_access_name(uint32_t flags)
{
    if (flags & HM_ATOMIC)
        return "atomic";
    return !(flags & HM_WRITE) ? "read" : flags & HM_READ ? "update" : "write";
}

char *hm_row_field(const HmUse *use)
{
    const HmName *name = &use->name;
    const char *last = name->last_path ?: "";
    if (name->element && g_str_has_prefix(last, name->element) && last[strlen(name->element)] == '.')
        last += strlen(name->element) + 1;
    return g_strconcat(name->path, *last ? ".." : "", last, name->by == HM_NAMED_BY_GUESS ? " (?)" : "",
                       NULL);
}

size_t hm_redundant_prefix(const HmLine *line)
{
    enum {
        LONG_PATH = 32
    };
    size_t prefix = strlen(line->title), longest = 0;
    for (size_t i = 0; i < line->uses->len; i++) {
        const char *path = hm_line_use(line, i)->name.path;
        if (!g_str_has_prefix(path, line->title) || path[prefix] != '.')
            return 0;
        longest = MAX(longest, strlen(path));
    }
    return longest > LONG_PATH ? prefix : 0;
}

/* Names are pooled, so their pointers identify them. */
static HmKey row_key(const HmUse *use, bool by_thread)
{
    uint64_t code = (uintptr_t)use->function ^ (uint64_t)use->source_line << 48;
    return (HmKey){code,
                   (uint64_t)(by_thread ? use->thread : 0) << 32 | use->span.offset << 16 | use->span.size};
}

static GArray *fold(const HmLine *line, bool by_thread)
{
    g_autoptr(HmMap) found = hm_map_new(sizeof(HmRow), NULL);
    g_autoptr(HmMap) members = hm_map_new(sizeof(bool), NULL);
    for (size_t i = 0; i < line->uses->len; i++) {
        const HmUse *use = hm_line_use(line, i);
        HmRow *row = hm_map_get(found, row_key(use, by_thread));
        bool *counted = hm_map_get(members, row_key(use, true));
        row->use = row->use ?: use;
        row->threads += !*counted;
        *counted = true;
        row->flags |= use->flags;
        row->share += use->share;
        row->traps += use->reads + use->writes;
    }
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(HmRow));
    return g_array_append_vals(rows, hm_map_value(found, 0), hm_map_size(found));
}

static int compare_cost(const void *left, const void *right)
{
    const HmRow *a = left, *b = right;
    return HM_DESCENDING(a->share, b->share) ?: HM_DESCENDING(a->traps, b->traps) ?: HM_ASCENDING(a->use, b->use);
}

static int compare_position(const void *left, const void *right)
{
    return HM_ASCENDING(((const HmRow *)left)->use, ((const HmRow *)right)->use);
}

static bool name_is_unique(const HmLine *line, const HmUse *use)
{
    for (size_t i = 0; i < line->uses->len; i++)
        if (hm_line_use(line, i)->thread_name == use->thread_name &&
            hm_line_use(line, i)->thread != use->thread)
            return false;
    return *use->thread_name;
}

GArray *hm_rows_of(const HmLine *line, size_t most, size_t *left_out)
{
    GArray *rows = fold(line, true);
    if (rows->len > most) {
        g_array_unref(rows);
        rows = fold(line, false);
    }
    g_array_sort(rows, compare_cost);
    *left_out = rows->len - MIN(rows->len, most);
    g_array_set_size(rows, rows->len - *left_out);
    g_array_sort(rows, compare_position);
    for (size_t i = 0; i < rows->len; i++)
        g_array_index(rows, HmRow, i).name_is_unique =
            name_is_unique(line, g_array_index(rows, HmRow, i).use);
    return rows;
}
