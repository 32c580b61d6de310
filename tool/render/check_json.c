/* A check as JSON. docs/man/hitmap-check.md describes the keys. */
#include "render/check.h"
#include "render/json_values.h"

enum {
    SCHEMA = 1
};

static json_object *describe_culprits(const HmViolation *violation)
{
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < G_N_ELEMENTS(violation->culprits) && violation->culprits[i].name; i++) {
        const HmCulprit *culprit = &violation->culprits[i];
        json_object_array_add(list, HM_JSON_OBJECT({"name", hm_json_text(culprit->name)},
                                                   {"offset", hm_json_count(culprit->extent.offset)},
                                                   {"size", hm_json_count(culprit->extent.size)}, ));
    }
    return list;
}

static json_object *describe_violation(const void *element)
{
    const HmViolation *violation = element;
    const HmFix *fix = &violation->fix;
    bool is_exact = fix->kind == HM_FIX_PLACE_FIELDS;
    return HM_JSON_OBJECT(
        {"problem", hm_json_text(violation->problem)}, {"fields", describe_culprits(violation)},
        {"placement", hm_json_text(violation->placement)},
        {"line_offset", violation->has_address ? hm_json_count(violation->address) : NULL},
        {"fix", hm_json_text(violation->remedy)},
        {"fixed_size", is_exact ? hm_json_count(fix->new_size) : NULL},
        {"fixed_align", is_exact ? hm_json_count(fix->alignment) : NULL},
        {"before", hm_json_text(violation->before)}, {"after", hm_json_text(violation->after)}, );
}

static json_object *describe_result(const void *element)
{
    const HmResult *result = element;
    return HM_JSON_OBJECT({"rule", hm_json_text(result->text)}, {"kind", hm_json_text(result->kind)},
                          {"file", hm_json_text(result->file)}, {"line", hm_json_count(result->line)},
                          {"line_size", hm_json_count(result->line_size)},
                          {"outcome", hm_json_text(hm_rule_outcome_name(result->outcome))},
                          {"waiver", hm_json_text(result->waiver)}, {"note", hm_json_text(result->note)},
                          {"violations", hm_json_list(result->violations, describe_violation)}, );
}

void hm_render_check_json(const HmCheck *check, G_GNUC_UNUSED const HmRenderOptions *options, GString *out)
{
    json_object *totals = json_object_new_object();
    for (HmRuleOutcome outcome = 0; outcome < HM_RULE_OUTCOME_COUNT; outcome++)
        json_object_object_add(totals, hm_rule_outcome_name(outcome), hm_json_count(check->counts[outcome]));
    hm_json_print(HM_JSON_OBJECT({"schema", hm_json_count(SCHEMA)},
                                 {"passed", json_object_new_boolean(!check->counts[HM_BROKEN])},
                                 {"line_size", hm_json_count(check->line_size)}, {"totals", totals},
                                 {"results", hm_json_list(check->results, describe_result)}, ),
                  out);
}
