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

/* The page draws neither, and they would be most of a large perf.data's. */
static bool is_left_out(const char *key)
{
    return g_str_equal(key, "groups") || g_str_equal(key, "levels");
}

static bool has_keys_of(json_object *object, json_object *other)
{
    if (!json_object_is_type(other, json_type_object) ||
        json_object_object_length(object) != json_object_object_length(other))
        return false;
    struct json_object_iter member;
    json_object_object_foreachC(object, member)
    {
        if (!json_object_object_get_ex(other, member.key, NULL))
            return false;
    }
    return true;
}

/* An array of HmJsonMember. `before` may be NULL. */
static GArray *members_to_pack(json_object *object, json_object *before)
{
    GArray *members =
        g_array_sized_new(FALSE, FALSE, sizeof(HmJsonMember), json_object_object_length(object));
    struct json_object_iter member;
    json_object_object_foreachC(object, member)
    {
        if (!is_left_out(member.key) &&
            !(before && json_object_equal(member.val, json_object_object_get(before, member.key))))
            g_array_append_vals(members, &(HmJsonMember){member.key, member.val}, 1);
    }
    return members;
}

static unsigned shape_of(Packer *packer, const GArray *members)
{
    g_string_truncate(packer->keys, 0);
    for (size_t i = 0; i < members->len; i++)
        g_string_append_c(g_string_append(packer->keys, g_array_index(members, HmJsonMember, i).key), ' ');
    unsigned number;
    if (look_up(&packer->shapes, packer->keys->str, &number)) {
        json_object *keys = json_object_new_array();
        for (size_t i = 0; i < members->len; i++)
            json_object_array_add(keys, json_object_new_string(g_array_index(members, HmJsonMember, i).key));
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

static void pack(Packer *packer, json_object *value, json_object *before);

static void pack_object(Packer *packer, json_object *object, json_object *before)
{
    bool is_copy = has_keys_of(object, before);
    g_autoptr(GArray) members = members_to_pack(object, is_copy ? before : NULL);
    append_count(g_string_append(packer->out, is_copy ? "[-" : "["), shape_of(packer, members));
    for (size_t i = 0; i < members->len; i++) {
        g_string_append_c(packer->out, ',');
        pack(packer, g_array_index(members, HmJsonMember, i).value, NULL);
    }
    g_string_append_c(packer->out, ']');
}

json_object *hm_long_array_to_json(const HmLongArray *array)
{
    json_object *stand_in = json_object_new_array();
    json_object_set_userdata(stand_in, (void *)array, NULL);
    return stand_in;
}

static json_object *element_of(const void *array, size_t index)
{
    return json_object_get(json_object_array_get_idx(array, index));
}

static void pack_array(Packer *packer, json_object *array)
{
    const HmLongArray whole = {json_object_array_length(array), element_of, array};
    const HmLongArray *elements = json_object_get_userdata(array) ?: &whole;
    json_object *before = NULL;
    g_string_append(packer->out, "[0");
    for (size_t i = 0; i < elements->length; i++) {
        json_object *element = elements->element(elements->context, i);
        g_string_append_c(packer->out, ',');
        pack(packer, element, before);
        json_object_put(before);
        before = element;
    }
    json_object_put(before);
    g_string_append_c(packer->out, ']');
}

/* `before` is the element before it in an array, or NULL. */
static void pack(Packer *packer, json_object *value, json_object *before)
{
    GString *out = packer->out;
    unsigned number;
    switch (json_object_get_type(value)) {
    case json_type_string:
        if (look_up(&packer->strings, json_object_get_string(value), &number))
            json_object_array_add(packer->strings.entries, json_object_get(value));
        append_count(g_string_append_c(out, '"'), number);
        g_string_append_c(out, '"');
        break;
    case json_type_array:
        pack_array(packer, value);
        break;
    case json_type_object:
        pack_object(packer, value, before);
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
    pack(&packer, document, NULL);
    finish_dictionary(&packer.shapes, "shapes", out);
    finish_dictionary(&packer.strings, "strings", out);
    g_string_append_c(out, '}');
}
