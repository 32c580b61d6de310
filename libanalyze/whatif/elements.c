#include "whatif/elements.h"

#include <inttypes.h>

#include "base/error.h"
#include "fix/arrays.h"

static bool lies_in(const HmName *name, HmTargetKind kind, const char *target)
{
    if (kind == HM_TARGET_SYMBOL)
        return name->by == HM_NAMED_BY_SYMBOL && g_str_equal(name->object, target);
    g_autofree char *member = name->field ? g_strconcat(name->type, ".", name->field, NULL) : NULL;
    return g_strcmp0(member, target) == 0;
}

/* For a symbol, or a bare field as "Stats.hits". 0 if nothing writes it on a contended line. */
static uint64_t infer_element(const HmTrials *trials, HmTargetKind kind, const char *target)
{
    g_autoptr(HmHotMap) map = hm_hot_map_new(trials->result->before);
    for (size_t i = 0; i < map->objects->len; i++) {
        const GPtrArray *fields = ((const HmHotObject *)map->objects->pdata[i])->fields;
        for (size_t j = 0; j < fields->len; j++) {
            const HmHotField *field = hm_hot_field(fields, j);
            if (hm_hot_is_written(field) && lies_in(&field->use->name, kind, target))
                return hm_guess_stride(field);
        }
    }
    return 0;
}

bool hm_infer_elements(const HmTrials *trials, HmScenario *scenario, GError **error)
{
    for (size_t i = 0; i < scenario->edits->len; i++) {
        HmEdit edit = *hm_scenario_edit(scenario, i);
        if (!hm_scenario_lacks_element(scenario, &edit))
            continue;
        uint64_t size = infer_element(trials, edit.target_kind, edit.target);
        if (!size)
            return hm_fail(
                error, HM_ERROR_NOT_FOUND,
                "--%s %s: no table gives the size of its elements, and no contended line shows it. Add "
                "--element %s=BYTES",
                hm_edit_flag(edit.kind), edit.text, edit.target);
        g_autofree char *text = g_strdup_printf("%s=%" PRIu64, edit.target, size);
        if (!hm_scenario_add(scenario, HM_EDIT_ELEMENT, text, error))
            return false;
    }
    return true;
}
