#include "render/rows.h"

#include <inttypes.h>
#include <string.h>

#include "base/order.h"

const char *hm_access_name(uint32_t flags)
{
    if (flags & HM_ATOMIC && flags & HM_WRITE)
        return "atomic";
    return !(flags & HM_WRITE) ? "read" : flags & HM_READ ? "update" : "write";
}

char *hm_row_field(const HmUse *use)
{
    const HmName *name = &use->name;
    if (name->by == HM_NAMED_BY_MAPPING && use->base)
        return g_strdup_printf("%s (%s%+" PRId64 ")", name->path, use->base, use->displacement);
    const char *last = name->last_path ?: "", *doubt = name->by == HM_NAMED_BY_GUESS ? " (?)" : "";
    const char *index = g_str_has_suffix(name->path, "]") ? strrchr(name->path, '[') : NULL;
    size_t stem = index ? index + 1 - name->path : 0;
    if (index && strncmp(name->path, last, stem) == 0 && g_strcmp0(strchr(last + stem, ']'), "]") == 0)
        return g_strdup_printf("%.*s..%s%s", (int)strlen(name->path) - 1, name->path, last + stem, doubt);
    if (name->element && g_str_has_prefix(last, name->element) && last[strlen(name->element)] == '.')
        last += strlen(name->element) + 1;
    return g_strconcat(name->path, *last ? ".." : "", last, doubt, NULL);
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

char *hm_row_code(const HmRow *row, uint32_t grouping)
{
    const HmUse *use = row->use;
    if (grouping && !(grouping & HM_BY_CODE)) {
        if (grouping & HM_BY_OBJECT)
            return g_path_get_basename(use->binary ?: "?");
        return g_strconcat(use->function ?: "?", row->several_functions ? " and others" : "", NULL);
    }
    GString *code = g_string_new(use->function ?: "?");
    g_autofree char *file = use->file ? g_path_get_basename(use->file) : NULL;
    if (file)
        g_string_append_printf(code, "  %s:%u", file, use->source_line);
    /* A function that has no symbol may be named by this very address. */
    g_autofree char *address = g_strdup_printf("0x%" G_GINT64_MODIFIER "x", use->code_address);
    if (grouping && use->function && !g_str_has_suffix(use->function, address))
        g_string_append_printf(code, "  %s", address);
    return g_string_free(code, FALSE);
}

/* Unless a grouping is asked for, code is told apart by its source line, and accesses by their size. */
enum {
    BY_SOURCE_LINE = 1 << 16
};

/* Names are pooled, so their pointers identify them. */
static HmKey row_key(const HmUse *use, uint32_t grouping)
{
    uint64_t who = grouping & HM_BY_THREAD ? use->thread : grouping & HM_BY_PROCESS ? use->pid : 0;
    HmKey key = {0, who << 32 | use->span.offset << 16};
    if (grouping & BY_SOURCE_LINE)
        return (HmKey){(uintptr_t)use->function ^ (uint64_t)use->source_line << 48, key.low | use->span.size};
    key.high = grouping & HM_BY_CODE ? use->code : grouping & HM_BY_OBJECT ? (uintptr_t)use->binary : 0;
    return key;
}

static void clear_row(void *row)
{
    hm_memory_clear(&((HmRow *)row)->memory);
}

static GArray *fold(const HmLine *line, uint32_t grouping)
{
    g_autoptr(HmMap) found = hm_map_new(sizeof(HmRow), NULL);
    g_autoptr(HmMap) members = hm_map_new(sizeof(bool), NULL);
    for (size_t i = 0; i < line->uses->len; i++) {
        const HmUse *use = hm_line_use(line, i);
        HmRow *row = hm_map_get(found, row_key(use, grouping));
        bool *counted = hm_map_get(members, row_key(use, grouping | HM_BY_THREAD));
        row->use = row->use ?: use;
        row->threads = MAX(row->threads + !*counted, use->threads);
        *counted = true;
        row->several_functions |= use->function != row->use->function;
        row->flags |= use->flags;
        row->share += use->share;
        row->traps += use->reads + use->writes;
        row->hitm += use->hitm;
        if (use->memory)
            hm_memory_merge(&row->memory, use->memory);
    }
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(HmRow));
    g_array_set_clear_func(rows, clear_row);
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

static void mark_unique_names(const HmLine *line, GArray *rows)
{
    typedef struct {
        bool seen, repeated;
        uint32_t thread;
    } Name;
    g_autoptr(HmMap) names = hm_map_new(sizeof(Name), NULL);
    for (size_t i = 0; i < line->uses->len; i++) {
        const HmUse *use = hm_line_use(line, i);
        Name *name = hm_map_get(names, (HmKey){0, (uintptr_t)use->thread_name});
        *name = (Name){true, name->repeated || (name->seen && name->thread != use->thread), use->thread};
    }
    for (size_t i = 0; i < rows->len; i++) {
        HmRow *row = &g_array_index(rows, HmRow, i);
        const Name *name = hm_map_get(names, (HmKey){0, (uintptr_t)row->use->thread_name});
        row->name_is_unique = *row->use->thread_name && !name->repeated;
    }
}

GArray *hm_rows_of(const HmLine *line, uint32_t grouping, size_t most, size_t *left_out)
{
    GArray *rows = fold(line, grouping ?: BY_SOURCE_LINE | HM_BY_THREAD);
    if (!grouping && rows->len > most) {
        g_array_unref(rows);
        rows = fold(line, BY_SOURCE_LINE);
    }
    g_array_sort(rows, compare_cost);
    *left_out = rows->len - MIN(rows->len, most);
    g_array_set_size(rows, rows->len - *left_out);
    g_array_sort(rows, compare_position);
    mark_unique_names(line, rows);
    return rows;
}
