#include "relayout/scenario.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "layout/spelling.h"
#include "relayout/inventory.h"

enum {
    MOST_BYTES = 1 << 24
};

static const struct {
    const char *flag, *form;
} kinds[HM_EDIT_KINDS] = {
    [HM_EDIT_ELEMENT] = {"element", "NAME=BYTES"},
    [HM_EDIT_STRIDE] = {"stride", "NAME=BYTES"},
    [HM_EDIT_OFFSET] = {"offset", "NAME=BYTES"},
    [HM_EDIT_ORDER] = {"order", "TYPE=FIELD,FIELD..."},
    [HM_EDIT_NEW_LINE] = {"new-line", "TYPE.FIELD"},
    [HM_EDIT_SPLIT] = {"split", "TYPE.FIELD"},
    [HM_EDIT_ISOLATE] = {"isolate", "NAME or NAME[INDEX]"},
};

const char *hm_edit_flag(HmEditKind kind)
{
    return kinds[kind].flag;
}

HmScenario *hm_scenario_new(const HmInventory *inventory)
{
    return g_memdup2(
        &(HmScenario){.inventory = inventory, .edits = g_array_new(FALSE, FALSE, sizeof(HmEdit))},
        sizeof(HmScenario));
}

HmScenario *hm_scenario_copy(const HmScenario *scenario)
{
    HmScenario *copy = g_memdup2(scenario, sizeof *scenario);
    copy->edits = g_array_copy(scenario->edits);
    return copy;
}

void hm_scenario_free(HmScenario *scenario)
{
    if (!scenario)
        return;
    g_array_unref(scenario->edits);
    g_free(scenario);
}

bool hm_edit_is_about(const HmScenario *scenario, const HmEdit *edit, HmTargetKind kind, const char *target)
{
    return edit->target_kind == kind &&
           (kind == HM_TARGET_TYPE ? hm_layout_is_same_type(scenario->inventory->tables, edit->target, target)
                                   : g_str_equal(edit->target, target));
}

const HmEdit *hm_scenario_find(const HmScenario *scenario, HmEditKind kind, HmTargetKind target_kind,
                               const char *target)
{
    for (size_t i = scenario->edits->len; i-- > 0;) {
        const HmEdit *edit = hm_scenario_edit(scenario, i);
        if (edit->kind == kind && hm_edit_is_about(scenario, edit, target_kind, target))
            return edit;
    }
    return NULL;
}

bool hm_scenario_lacks_element(const HmScenario *scenario, const HmEdit *edit)
{
    bool is_plain = edit->target_kind == HM_TARGET_SYMBOL ||
                    (edit->target_kind == HM_TARGET_MEMBER &&
                     !hm_inventory_member(scenario->inventory, edit->target)->type);
    bool counts_elements =
        edit->kind == HM_EDIT_STRIDE || (edit->kind == HM_EDIT_ISOLATE && edit->value != HM_WHOLE);
    return is_plain && counts_elements &&
           !hm_scenario_find(scenario, HM_EDIT_ELEMENT, edit->target_kind, edit->target);
}

/* A type without a table is known by the arrays of it. */
static bool is_type(const HmInventory *inventory, const char *name)
{
    bool found = hm_layout_find_type(inventory->tables, name) != NULL;
    for (size_t i = 0; !found && i < hm_map_size(inventory->objects); i++) {
        const HmObject *object = hm_map_value(inventory->objects, i);
        g_auto(HmShape) shape = hm_shape_parse(object->type, object->element_size);
        found = g_str_equal(shape.type, name);
    }
    g_autoptr(GPtrArray) types = hm_layout_list_types(inventory->tables);
    for (size_t i = 0; !found && i < types->len; i++) {
        const GArray *fields = ((const HmType *)types->pdata[i])->fields;
        for (size_t j = 0; j < fields->len; j++)
            found |= g_strcmp0(g_array_index(fields, HmField, j).type, name) == 0;
    }
    return found;
}

/* "stats.hits" is Stats.hits, if stats is a Stats. */
static const char *member_named(const HmScenario *scenario, const char *name)
{
    const char *dot = strrchr(name, '.');
    g_autofree char *owner = dot ? g_strndup(name, dot - name) : NULL;
    const HmObject *object = owner ? hm_inventory_object(scenario->inventory, owner) : NULL;
    const char *member = hm_inventory_member(scenario->inventory, name) || !object
                             ? hm_keep(scenario->inventory->strings, name)
                             : hm_keep_printf(scenario->inventory->strings, "%s%s", object->type, dot);
    return hm_inventory_member(scenario->inventory, member) ? member : NULL;
}

static bool fail_unknown(const HmInventory *inventory, const char *name, GError **error)
{
    enum {
        MOST_NAMED = 8
    };
    g_autoptr(GPtrArray) types = hm_layout_list_types(inventory->tables);
    g_autoptr(GString) known = g_string_new(types->len ? "Its types are" : "It has no layout tables");
    for (size_t i = 0; i < MIN(types->len, MOST_NAMED); i++)
        g_string_append_printf(known, "%s %s", i ? "," : "", ((const HmType *)types->pdata[i])->name);
    if (types->len > MOST_NAMED)
        g_string_append_printf(known, " and %u more", types->len - MOST_NAMED);
    return hm_fail(error, HM_ERROR_NOT_FOUND, "the recording has no type, object or symbol named %s. %s",
                   name, known->str);
}

static bool find_target(const HmScenario *scenario, const char *spelling, HmEdit *edit, GError **error)
{
    const HmInventory *inventory = scenario->inventory;
    g_autofree char *name = hm_tidy_type(spelling);
    edit->target = hm_keep(inventory->strings, name);
    bool wants_object = edit->kind == HM_EDIT_ISOLATE && hm_inventory_object(inventory, name);
    if (!wants_object && is_type(inventory, name))
        edit->target_kind = HM_TARGET_TYPE;
    else if (hm_inventory_object(inventory, name))
        edit->target_kind = HM_TARGET_OBJECT;
    else if (g_hash_table_contains(inventory->symbols, name))
        edit->target_kind = HM_TARGET_SYMBOL;
    else if ((edit->target = member_named(scenario, name)))
        edit->target_kind = HM_TARGET_MEMBER;
    else
        return fail_unknown(inventory, name, error);
    return true;
}

/* The fields are a type's, even where an object of that type was named. */
static bool find_fields(const HmScenario *scenario, const char *list, HmEdit *edit, GError **error)
{
    const HmInventory *inventory = scenario->inventory;
    if (edit->target_kind == HM_TARGET_OBJECT) {
        edit->target = hm_inventory_object(inventory, edit->target)->type;
        edit->target_kind = HM_TARGET_TYPE;
    }
    const HmType *type = hm_layout_find_type(inventory->tables, edit->target);
    if (!type)
        return hm_fail(error, HM_ERROR_NOT_FOUND, "no table lists the fields of %s. Give one with --layout",
                       edit->target);
    g_auto(GStrv) names = g_strsplit(list, ",", edit->kind == HM_EDIT_ORDER ? -1 : 1);
    for (char **name = names; *name; name++) {
        const HmField *field = hm_type_find_field(type, g_strstrip(*name));
        if (!field)
            return hm_fail(error, HM_ERROR_NOT_FOUND, "the table of %s has no field '%s'", type->name, *name);
        if (field->kind == HM_FIELD_FLEX && edit->kind != HM_EDIT_NEW_LINE)
            return hm_fail(error, HM_ERROR_INVALID, "%s is a flexible array, which has to stay last", *name);
    }
    g_autofree char *tidy = g_strjoinv(",", names);
    edit->field = hm_keep(inventory->strings, tidy);
    return true;
}

static bool parse_bytes(char *text, uint64_t least, uint64_t *value, GError **error)
{
    return g_ascii_string_to_unsigned(g_strstrip(text), 10, least, MOST_BYTES, value, NULL) ||
           hm_fail(error, HM_ERROR_INVALID, "'%s' is not a whole number from %d to %d", text, (int)least,
                   MOST_BYTES);
}

static bool parse_isolate(const HmScenario *scenario, char *text, HmEdit *edit, GError **error)
{
    char *index = g_str_has_suffix(text, "]") ? strrchr(text, '[') : NULL;
    if (index) {
        index[strlen(index) - 1] = '\0';
        *index++ = '\0';
    }
    edit->value = HM_WHOLE;
    if (!find_target(scenario, text, edit, error) || (index && !parse_bytes(index, 0, &edit->value, error)))
        return false;
    if (edit->target_kind == HM_TARGET_TYPE)
        return hm_fail(error, HM_ERROR_INVALID, "%s is a type; name an object", edit->target);
    return index || edit->target_kind != HM_TARGET_MEMBER ||
           hm_fail(error, HM_ERROR_INVALID, "%s is a field; use --new-line or --split", edit->target);
}

static bool parse(const HmScenario *scenario, char *text, HmEdit *edit, GError **error)
{
    if (edit->kind == HM_EDIT_ISOLATE)
        return parse_isolate(scenario, text, edit, error);
    bool has_dot = edit->kind == HM_EDIT_NEW_LINE || edit->kind == HM_EDIT_SPLIT;
    char *rest = strrchr(text, has_dot ? '.' : '=');
    if (!rest || rest == text || !rest[1])
        return hm_fail(error, HM_ERROR_INVALID, "it takes %s", kinds[edit->kind].form);
    *rest++ = '\0';
    if (!find_target(scenario, text, edit, error))
        return false;
    return has_dot || edit->kind == HM_EDIT_ORDER
               ? find_fields(scenario, rest, edit, error)
               : parse_bytes(rest, edit->kind != HM_EDIT_OFFSET, &edit->value, error);
}

bool hm_scenario_add(HmScenario *scenario, HmEditKind kind, const char *text, GError **error)
{
    g_autofree char *copy = g_strstrip(g_strdup(text));
    HmEdit edit = {.kind = kind, .text = hm_keep(scenario->inventory->strings, copy)};
    if (!parse(scenario, copy, &edit, error)) {
        g_prefix_error(error, "--%s %s: ", kinds[kind].flag, text);
        return false;
    }
    g_array_append_val(scenario->edits, edit);
    return true;
}

char *hm_scenario_spell(const HmScenario *scenario)
{
    GString *flags = g_string_new(NULL);
    for (size_t i = 0; i < scenario->edits->len; i++) {
        const HmEdit *edit = hm_scenario_edit(scenario, i);
        bool is_plain = !edit->text[strspn(edit->text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.,=:")];
        g_autofree char *operand = is_plain ? g_strdup(edit->text) : g_shell_quote(edit->text);
        g_string_append_printf(flags, "%s--%s %s", i ? " " : "", kinds[edit->kind].flag, operand);
    }
    if (scenario->skips_silent_stores)
        g_string_append_printf(flags, "%s--skip-silent-stores", flags->len ? " " : "");
    return g_string_free(flags, FALSE);
}
