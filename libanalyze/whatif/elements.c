#include "whatif/elements.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"

/* A use that is rarer than this, beside the busiest, is setting up or adding up. */
#define LEAST_PART 0.05

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

static bool lies_in(const HmName *name, HmTargetKind kind, const char *target)
{
    if (kind == HM_TARGET_SYMBOL)
        return name->by == HM_NAMED_BY_SYMBOL && g_str_equal(name->object, target);
    g_autofree char *member = name->field ? g_strconcat(name->type, ".", name->field, NULL) : NULL;
    return g_strcmp0(member, target) == 0;
}

static GPtrArray *writes_in(const HmProfile *profile, HmTargetKind kind, const char *target, uint64_t *most)
{
    GPtrArray *writes = g_ptr_array_new();
    for (size_t i = 0; i < profile->lines->len; i++) {
        const HmLine *line = profile->lines->pdata[i];
        for (HmUse *use = hm_line_use(line, 0); use < hm_line_use(line, line->uses->len); use++)
            if (use->flags & HM_WRITE && !use->approximate && lies_in(&use->name, kind, target)) {
                g_ptr_array_add(writes, use);
                *most = MAX(*most, use->writes);
            }
    }
    return writes;
}

/* 0 for what the inventory lacks. */
static uint64_t size_of(const HmInventory *inventory, HmTargetKind kind, const char *target)
{
    if (kind == HM_TARGET_SYMBOL) {
        const HmObject *symbol = g_hash_table_lookup(inventory->symbols, target);
        return symbol ? symbol->element_size : 0;
    }
    const HmField *member = hm_inventory_member(inventory, target);
    return member ? member->size : 0;
}

uint64_t hm_infer_element(const HmTrials *trials, HmTargetKind kind, const char *target)
{
    uint64_t most = 0, widest = 0;
    g_autoptr(GPtrArray) writes = writes_in(trials->result->before, kind, target, &most);
    g_autoptr(HmMap) firsts = hm_map_new(sizeof(uint64_t), NULL); /* each thread's lowest offset, plus one */
    for (size_t i = 0; i < writes->len; i++) {
        const HmUse *use = writes->pdata[i];
        if (use->writes < LEAST_PART * most)
            continue;
        uint64_t *first = hm_map_get(firsts, (HmKey){0, use->thread});
        *first = MIN(*first - 1, use->name.offset) + 1;
        widest = MAX(widest, use->span.size);
    }
    uint64_t spacing = 0;
    for (size_t i = 1; i < hm_map_size(firsts); i++) {
        uint64_t a = *(uint64_t *)hm_map_value(firsts, 0), b = *(uint64_t *)hm_map_value(firsts, i);
        spacing = common_divisor(spacing, MAX(a, b) - MIN(a, b));
    }
    uint64_t whole = size_of(trials->inventory, kind, target);
    return whole && widest ? common_divisor(whole, spacing ?: widest) : 0;
}

bool hm_infer_elements(const HmTrials *trials, HmScenario *scenario, GError **error)
{
    for (size_t i = 0; i < scenario->edits->len; i++) {
        HmEdit edit = *hm_scenario_edit(scenario, i);
        if (!hm_scenario_lacks_element(scenario, &edit))
            continue;
        uint64_t size = hm_infer_element(trials, edit.target_kind, edit.target);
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
