#include "render/html/packing.h"

#include <stdbool.h>

/* Numbers each distinct text, from 0. */
typedef struct {
    GHashTable *numbers;
    json_object *entries;
} Dictionary;

typedef struct {
    Dictionary shapes, strings;
    GString *keys; /* scratch */
    GString *out;
} Packer;

static Dictionary new_dictionary(void)
{
    return (Dictionary){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        json_object_new_array()};
}

/* True if the text is new, and the caller must add its entry. */
static bool look_up(Dictionary *dictionary, const char *text, unsigned *number)
{
    void *known;
    bool is_new = !g_hash_table_lookup_extended(dictionary->numbers, text, NULL, &known);
    *number = is_new ? g_hash_table_size(dictionary->numbers) : GPOINTER_TO_UINT(known);
    if (is_new)
        g_hash_table_insert(dictionary->numbers, g_strdup(text), GUINT_TO_POINTER(*number));
    return is_new;
}

static void finish_dictionary(Dictionary *dictionary, const char *name, GString *out)
{
    g_string_append_printf(out, ",\n\"%s\":", name);
    for (const char *at = json_object_to_json_string_ext(dictionary->entries, JSON_C_TO_STRING_PLAIN); *at;
         at++)
        if (*at == '<')
            g_string_append(out, "\\u003c");
        else
            g_string_append_c(out, *at);
    json_object_put(dictionary->entries);
    g_hash_table_unref(dictionary->numbers);
}

static unsigned shape_of(Packer *packer, json_object *object)
{
    struct json_object_iter member;
    g_string_truncate(packer->keys, 0);
    json_object_object_foreachC(object, member)
        g_string_append_c(g_string_append(packer->keys, member.key), ' ');
    unsigned number;
    if (look_up(&packer->shapes, packer->keys->str, &number)) {
        json_object *keys = json_object_new_array();
        json_object_object_foreachC(object, member)
            json_object_array_add(keys, json_object_new_string(member.key));
        json_object_array_add(packer->shapes.entries, keys);
    }
    return number + 1;
}

static void append_count(GString *out, uint64_t count)
{
    if (count >= 10)
        append_count(out, count / 10);
    g_string_append_c(out, (char)('0' + count % 10));
}

static void pack(Packer *packer, json_object *value)
{
    GString *out = packer->out;
    struct json_object_iter member;
    unsigned number;
    switch (json_object_get_type(value)) {
    case json_type_string:
        if (look_up(&packer->strings, json_object_get_string(value), &number))
            json_object_array_add(packer->strings.entries, json_object_get(value));
        append_count(g_string_append_c(out, '"'), number);
        g_string_append_c(out, '"');
        break;
    case json_type_array:
        g_string_append(out, "[0");
        for (size_t i = 0; i < json_object_array_length(value); i++) {
            g_string_append_c(out, ',');
            pack(packer, json_object_array_get_idx(value, i));
        }
        g_string_append_c(out, ']');
        break;
    case json_type_object:
        append_count(g_string_append_c(out, '['), shape_of(packer, value));
        json_object_object_foreachC(value, member)
        {
            g_string_append_c(out, ',');
            pack(packer, member.val);
        }
        g_string_append_c(out, ']');
        break;
    default:
        /* json-c would keep a buffer with each value that it spells, and most values are counts. */
        if (json_object_is_type(value, json_type_int) && json_object_get_int64(value) >= 0)
            append_count(out, json_object_get_uint64(value));
        else
            g_string_append(out, json_object_to_json_string(value));
    }
}

void hm_pack_json(json_object *document, GString *out)
{
    g_autoptr(GString) keys = g_string_new(NULL);
    Packer packer = {new_dictionary(), new_dictionary(), keys, out};
    g_string_append(out, "{\"root\":");
    pack(&packer, document);
    finish_dictionary(&packer.shapes, "shapes", out);
    finish_dictionary(&packer.strings, "strings", out);
    g_string_append_c(out, '}');
}
