/* The JSON report. docs/report.md lists its keys, which are kept from release to release. */
#include <inttypes.h>
#include <json.h>

#include "render/render.h"

enum {
    SCHEMA = 1
};

static json_object *text(const char *value)
{
    g_autofree char *valid = value ? g_utf8_make_valid(value, -1) : NULL;
    return valid ? json_object_new_string(valid) : NULL;
}

static json_object *count(uint64_t value)
{
    return json_object_new_uint64(value);
}

static json_object *fraction(double value)
{
    char spelling[G_ASCII_DTOSTR_BUF_SIZE];
    return json_object_new_double_s(value, g_ascii_formatd(spelling, sizeof spelling, "%.6f", value));
}

static json_object *address(uint64_t value)
{
    g_autofree char *spelling = g_strdup_printf("0x%" PRIx64, value);
    return json_object_new_string(spelling);
}

static json_object *texts(const GPtrArray *values)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < values->len; i++)
        json_object_array_add(array, text(values->pdata[i]));
    return array;
}

typedef json_object *Describer(const void *element);

static json_object *list(const GArray *elements, Describer *describe)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < elements->len; i++)
        json_object_array_add(array,
                              describe(elements->data + i * g_array_get_element_size((GArray *)elements)));
    return array;
}

typedef struct {
    const char *key;
    json_object *value; /* NULL is null */
} Member;

static json_object *object_of(const Member *members)
{
    json_object *object = json_object_new_object();
    for (; members->key; members++)
        json_object_object_add(object, members->key, members->value);
    return object;
}

#define OBJECT(...) object_of((const Member[]){__VA_ARGS__{NULL, NULL}})

static json_object *describe_use(const void *element)
{
    static const char *const named_by[] = {[HM_NAMED_BY_MAPPING] = "mapping",
                                           [HM_NAMED_BY_SYMBOL] = "symbol",
                                           [HM_NAMED_BY_GUESS] = "guess",
                                           [HM_NAMED_BY_TABLE] = "table"};
    const HmUse *use = element;
    // clang-format off
    return OBJECT(
        {"offset", count(use->span.offset)},
        {"size", use->size_known ? count(use->span.size) : NULL},
        {"exact", json_object_new_boolean(!use->approximate)},
        {"type", text(use->name.type)},
        {"field", text(use->name.path)},
        {"last_field", text(use->name.last_path)},
        {"named_by", text(named_by[use->name.by])},
        {"function", text(use->function)},
        {"binary", text(use->binary)},
        {"code_address", use->function ? address(use->code_address) : NULL},
        {"file", text(use->file)},
        {"line", use->file ? count(use->source_line) : NULL},
        {"pid", count(use->pid)},
        {"tid", count(use->tid)},
        {"thread", text(use->thread_name)},
        {"writing", json_object_new_boolean((use->flags & HM_WRITE) != 0)},
        {"atomic", json_object_new_boolean((use->flags & HM_ATOMIC) != 0)},
        {"reads", count(use->reads)},
        {"writes", count(use->writes)},
        {"samples", count(use->samples)},
        {"share", fraction(use->share)},
    );
}

static json_object *describe_pair(const void *element)
{
    const HmFieldPair *pair = element;
    return OBJECT(
        {"verdict", text(hm_sharing_name(pair->sharing))},
        {"weight", fraction(pair->weight)},
        {"field", text(pair->first->name.path)},
        {"other_field", text(pair->second->name.path)},
        {"other_access", text(pair->second_written ? "write" : "read")},
    );
}

static json_object *describe_line(const HmLine *line)
{
    return OBJECT(
        {"id", count(line->id)},
        {"address", address(line->address)},
        {"pid", count(line->pid)},
        {"title", text(line->title)},
        {"objects", texts(line->objects)},
        {"mapping", text(line->mapping)},
        {"shared_mapping", json_object_new_boolean(line->shared_mapping)},
        {"verdict", text(hm_sharing_name(line->sharing))},
        {"share", fraction(line->share)},
        {"deferred_share", fraction(line->deferred_share)},
        {"probed_share", fraction(line->probed_share)},
        {"samples", count(line->samples)},
        {"threads", count(line->threads)},
        {"cpus", count(line->cpus)},
        {"windows", count(line->windows)},
        {"bounced_windows", count(line->bounced_windows)},
        {"hitm", NULL},
        {"transfers_false", NULL},
        {"transfers_true", NULL},
        {"advice", texts(line->advice)},
        {"pairs", list(line->pairs, describe_pair)},
        {"accesses", list(line->uses, describe_use)},
    );
}

static json_object *describe_field(const void *element)
{
    const HmFieldTotal *field = element;
    return OBJECT(
        {"type", text(field->type)},
        {"field", text(field->field)},
        {"share", fraction(field->share)},
        {"contended_share", fraction(field->contended_share)},
        {"lines", count(field->lines)},
    );
}

static json_object *describe_type(const void *element)
{
    const HmTypeTotal *type = element;
    return OBJECT(
        {"type", text(type->type)},
        {"share", fraction(type->share)},
        {"contended_share", fraction(type->contended_share)},
    );
}

static json_object *describe_totals(const HmTotals *totals)
{
    return OBJECT(
        {"samples", count(totals->samples)},
        {"lost", count(totals->lost)},
        {"unresolved", count(totals->unresolved)},
        {"loads", NULL},
        {"stores", NULL},
        {"hitm", NULL},
        {"threads", count(totals->threads)},
        {"cpus", count(totals->cpus)},
        {"windows", count(totals->windows)},
        {"traps", count(totals->traps)},
        {"contended_lines", count(totals->contended_lines)},
        {"suspect_lines", count(totals->suspect_lines)},
        {"cleared_lines", count(totals->cleared_lines)},
        {"contended_share", fraction(totals->contended_share)},
    );
}

static json_object *describe_profile(const HmProfile *profile)
{
    json_object *lines = json_object_new_array();
    for (size_t i = 0; i < profile->lines->len; i++)
        json_object_array_add(lines, describe_line(profile->lines->pdata[i]));
    return OBJECT(
        {"schema", count(SCHEMA)},
        {"source", text(profile->source)},
        {"evidence", text("observed")},
        {"command", text(profile->command)},
        {"seconds", fraction(profile->seconds)},
        {"line_size", count(profile->line_size)},
        {"complete", json_object_new_boolean(profile->complete)},
        {"share_of", text("cpu_time")},
        {"count_unit", text("traps")},
        {"totals", describe_totals(&profile->totals)},
        {"notes", texts(profile->notes)},
        {"lines", lines},
        {"fields", list(profile->fields, describe_field)},
        {"types", list(profile->types, describe_type)},
    );
    // clang-format on
}

void hm_render_json(const HmProfile *profile, G_GNUC_UNUSED const HmRenderOptions *options, GString *out)
{
    json_object *report = describe_profile(profile);
    g_string_append(out,
                    json_object_to_json_string_ext(report, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                               JSON_C_TO_STRING_NOSLASHESCAPE));
    g_string_append_c(out, '\n');
    json_object_put(report);
}
