#include "relayout/declaration.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "relayout/arrangement.h"
#include "relayout/inventory.h"
#include "relayout/members.h"

typedef struct {
    const HmScenario *scenario;
    uint32_t line_size;
    HmArranger *arranger;
    GString *out;
    bool has_stand_ins;
} Printer;

#define PRINT(printer, ...) g_string_append_printf((printer)->out, __VA_ARGS__)

/* A table has a bare field's size but not its type, so an integer of that size stands in. */
static void print_value(Printer *printer, const char *type, uint64_t size, uint64_t align, const char *name)
{
    if (type) {
        PRINT(printer, "%s %s", type, name);
        return;
    }
    uint64_t unit = MIN(hm_natural_align(size), align);
    printer->has_stand_ins = true;
    PRINT(printer, "uint%" PRIu64 "_t %s", 8 * unit, name);
    if (size > unit)
        PRINT(printer, "[%" PRIu64 "]", size / unit);
}

/* Elements that are padded in this array alone are wrapped, so that their type stays as it is. */
static void print_array(Printer *printer, const HmArrangement *element, bool is_padded, const char *name)
{
    if (!is_padded) {
        print_value(printer, element->type, element->old_size, element->old_align, name);
        return;
    }
    PRINT(printer, "struct { _Alignas(%" PRIu64 ") ", element->align);
    print_value(printer, element->type, element->old_size, element->old_align, "value");
    if (hm_round_up(element->old_size, element->align) < element->size)
        PRINT(printer, "; char padding[%" PRIu64 "]", element->size - element->old_size);
    PRINT(printer, "; } %s", name);
}

/* DWARF spells a type without a name, or a function's, with an ellipsis. */
static const char *type_of(const HmField *field)
{
    return field->declared && !strstr(field->declared, "...") ? field->declared : field->type;
}

static void print_field(Printer *printer, const HmMember *member, const HmField *field, const char *name)
{
    const HmArrangement *element = member->element;
    bool is_array = field->rank || (element && !field->type);
    uint64_t count = field->size / MAX(element ? element->old_size : field->element_size, 1);
    g_autofree char *full = !is_array                      ? g_strdup(name)
                            : field->kind == HM_FIELD_FLEX ? g_strconcat(name, "[]", NULL)
                                                           : g_strdup_printf("%s[%" PRIu64 "]", name, count);
    if (field->kind == HM_FIELD_BITS)
        PRINT(printer, "%s %s : %" PRIu64, field->declared ?: "unsigned", name, field->bit_width);
    else if (element && member->field_count == 1 &&
             (!field->declared || element->size != element->old_size || element->align != element->old_align))
        print_array(printer, element,
                    hm_scenario_find(printer->scenario, HM_EDIT_STRIDE, HM_TARGET_MEMBER, member->name),
                    full);
    else
        print_value(printer, type_of(field), field->size, member->align, full);
}

static void print_member(Printer *printer, const HmMember *member, uint64_t align)
{
    PRINT(printer, "    ");
    if (align)
        PRINT(printer, "_Alignas(%" PRIu64 ") ", align);
    bool is_bits = member->fields && member->fields->kind == HM_FIELD_BITS;
    if (!member->fields) {
        PRINT(printer, "char unlisted_%" PRIu64 "[%" PRIu64 "]", member->old_offset, member->size);
    } else if (member->field_count == 1 && !(is_bits && align)) {
        print_field(printer, member, member->fields, member->fields->name);
    } else {
        PRINT(printer, is_bits ? "struct { " : "union { ");
        for (uint32_t i = 0; i < member->field_count; i++) {
            print_field(printer, member, &member->fields[i], member->fields[i].name);
            PRINT(printer, "; ");
        }
        PRINT(printer, "}");
    }
    PRINT(printer, "; /* at %" PRIu64 " */\n", member->offset);
}

static const HmMember *next_member(const GArray *members, const HmMember *last)
{
    const HmMember *next = NULL;
    for (size_t i = 0; i < members->len; i++) {
        const HmMember *member = &g_array_index(members, HmMember, i);
        if (!member->part && (!last || member->position > last->position) &&
            (!next || member->position < next->position))
            next = member;
    }
    return next;
}

static void print_struct(Printer *printer, const HmArrangement *type)
{
    g_autoptr(GArray) members = g_array_copy(type->members);
    if (!members->len)
        hm_list_members(hm_layout_find_type(printer->scenario->inventory->tables, type->type), members);
    uint64_t end = 0, natural = 1;
    for (size_t i = 0; i < members->len; i++)
        natural =
            MAX(natural,
                g_array_index(members, HmMember, i).part ? 1 : g_array_index(members, HmMember, i).align);

    PRINT(printer, "typedef struct {\n");
    for (const HmMember *member = NULL; (member = next_member(members, member));
         end = member->offset + member->size) {
        if (member->offset > hm_round_up(end, member->align))
            PRINT(printer, "    char gap_%" PRIu64 "[%" PRIu64 "];\n", end, member->offset - end);
        print_member(printer, member,
                     !end && type->align > natural ? type->align
                     : member->begins_line         ? member->align
                                                   : 0);
    }
    if (hm_round_up(end, type->align) < type->size)
        PRINT(printer, "    char padding[%" PRIu64 "];\n", type->size - end);
    PRINT(printer, "} %s; /* %" PRIu64 " bytes; it had %" PRIu64 " */\n", type->type, type->size,
          type->old_size);

    for (size_t i = 0; i < members->len; i++) {
        const HmMember *member = &g_array_index(members, HmMember, i);
        for (uint32_t j = 0; member->part && j < member->field_count; j++) {
            g_autofree char *name = g_strdup_printf("%s_%s[COUNT]", type->type, member->fields[j].name);
            PRINT(printer, "_Alignas(%u) ", printer->line_size);
            print_field(printer, member, &member->fields[j], name);
            PRINT(printer, "; /* one for each %s */\n", type->type);
        }
    }
}

static void print_isolated(Printer *printer, const HmEdit *edit, const HmArrangement *element)
{
    g_autofree char *name = g_strcanon(g_strdup_printf("%s_%" PRIu64, edit->target, edit->value),
                                       G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
    HmArrangement padded = *element;
    padded.align = printer->line_size;
    print_array(printer, &padded, true, name);
    PRINT(printer, "; /* in place of %s[%" PRIu64 "] */\n", edit->target, edit->value);
}

static void print_object(Printer *printer, const HmEdit *edit, const HmObject *object)
{
    HmFlatObject flat = hm_arrange_object(printer->arranger, object);
    if (edit->kind == HM_EDIT_ISOLATE && edit->value != HM_WHOLE) {
        print_isolated(printer, edit, flat.element);
        return;
    }
    g_autofree char *name = flat.count > 1 ? g_strdup_printf("%s[%" PRIu64 "]", object->name, flat.count)
                                           : g_strdup(object->name);
    bool is_wrapped = edit->kind == HM_EDIT_ISOLATE || (edit->kind == HM_EDIT_OFFSET && edit->value);
    if (edit->kind != HM_EDIT_STRIDE)
        PRINT(printer, "%s_Alignas(%u) ", is_wrapped ? "struct { " : "", printer->line_size);
    if (edit->kind == HM_EDIT_OFFSET && edit->value)
        PRINT(printer, "char gap[%" PRIu64 "]; ", edit->value);
    print_array(printer, flat.element, edit->kind == HM_EDIT_STRIDE, name);
    if (is_wrapped)
        PRINT(printer, "; } %s_holder", object->name);
    PRINT(printer, ";\n");
}

static void print_edit(Printer *printer, const HmEdit *edit, GHashTable *printed)
{
    const HmInventory *inventory = printer->scenario->inventory;
    if (edit->target_kind == HM_TARGET_OBJECT || edit->target_kind == HM_TARGET_SYMBOL) {
        print_object(printer, edit,
                     hm_inventory_object(inventory, edit->target)
                         ?: g_hash_table_lookup(inventory->symbols, edit->target));
        return;
    }
    g_autofree char *name = edit->target_kind == HM_TARGET_MEMBER
                                ? g_strndup(edit->target, strrchr(edit->target, '.') - edit->target)
                                : g_strdup(edit->target);
    const HmArrangement *type = hm_arrange_type(printer->arranger, name);
    for (size_t i = 0; type && edit->kind == HM_EDIT_ISOLATE && i < type->members->len; i++)
        if (g_strcmp0(hm_member_at(type, i)->name, edit->target) == 0 && hm_member_at(type, i)->element)
            print_isolated(printer, edit, hm_member_at(type, i)->element);
    if (type && edit->kind != HM_EDIT_OFFSET && edit->kind != HM_EDIT_ISOLATE &&
        g_hash_table_add(printed, (void *)type))
        print_struct(printer, type);
    for (size_t i = 0; (!type || edit->kind == HM_EDIT_OFFSET) && i < hm_map_size(inventory->objects); i++) {
        const HmObject *object = hm_map_value(inventory->objects, i);
        if (g_str_equal(object->type, name) && object == hm_inventory_object(inventory, object->name))
            print_object(printer, edit, object);
    }
}

char *hm_scenario_declare(const HmScenario *scenario, uint32_t line_size)
{
    g_autoptr(HmArranger) arranger = hm_arranger_new(scenario, line_size);
    g_autoptr(GHashTable) printed = g_hash_table_new(NULL, NULL);
    Printer printer = {scenario, line_size, arranger, g_string_new(NULL), false};
    for (size_t i = 0; i < scenario->edits->len; i++)
        if (hm_scenario_edit(scenario, i)->kind != HM_EDIT_ELEMENT)
            print_edit(&printer, hm_scenario_edit(scenario, i), printed);
    if (printer.has_stand_ins)
        PRINT(&printer, "/* Each uintN_t stands for a type of that size: keep your own. */\n");
    return g_string_free(printer.out, FALSE);
}
