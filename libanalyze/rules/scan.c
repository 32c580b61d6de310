/* `scan`: how many lines it takes to read the first elements of an array, or some fields of each. */
#include <inttypes.h>

#include "base/error.h"
#include "base/order.h"
#include "base/text.h"
#include "layout/build.h"
#include "rules/remedy.h"
#include "rules/wording.h"

typedef struct {
    const HmPart *part;
    HmElementRun run; /* of the elements that are read */
    GArray *extents;  /* HmExtent, by offset */
    HmLimit limit;
    uint32_t line;
} Scan;

static int compare_extents(const void *a, const void *b)
{
    return HM_ASCENDING(((const HmExtent *)a)->offset, ((const HmExtent *)b)->offset);
}

static uint64_t bytes_read(const Scan *scan)
{
    return hm_most_lines(&(HmElementRun){1, 0, scan->run.stride, 1}, scan->extents, 1, &(uint64_t){0});
}

/* Gives the fix the least alignment under which the scan keeps its limit, if there is one. */
static bool find_alignment(const Scan *scan, HmFix *fix)
{
    for (fix->alignment = fix->old_alignment; fix->alignment <= scan->line; fix->alignment *= 2) {
        HmElementRun run = {fix->alignment, 0, scan->run.stride, scan->run.count};
        if (hm_limit_holds(&scan->limit, hm_most_lines(&run, scan->extents, scan->line, &(uint64_t){0})))
            return true;
    }
    return false;
}

static void fix_scan(const HmRuleTrial *trial, const Scan *scan, uint64_t most, HmViolation *violation)
{
    uint64_t fitting = MIN(most, HM_LARGEST_SIZE / scan->line) * scan->line / scan->run.count,
             read = bytes_read(scan);
    HmFix fix = hm_rule_fix(trial, HM_FIX_PLACE_FIELDS, scan->part, scan->part);
    /* Aligning the type would pad its elements, so it is the array that must be aligned. */
    fix.is_array = scan->part->site.kind == HM_SITE_TYPE;
    if (!find_alignment(scan, &fix)) {
        bool can_split = read < scan->run.stride && read <= fitting;
        fix.kind = !fitting ? HM_FIX_NONE : can_split ? HM_FIX_SPLIT_FIELD : HM_FIX_RESIZE;
        fix.is_array = true;
        fix.new_size = can_split ? read : fitting;
        fix.alignment = scan->line;
    }
    if (fix.kind == HM_FIX_NONE)
        violation->remedy = "Raise the limit: it leaves less than a byte for each element.";
    hm_violation_set_fix(violation, trial, scan->part, fix);
}

static void measure(HmRuleTrial *trial, const Scan *scan)
{
    uint64_t origin = 0, lines = hm_most_lines(&scan->run, scan->extents, scan->line, &origin);
    if (hm_limit_holds(&scan->limit, lines))
        return;
    HmViolation violation = hm_violation_at(trial, scan->part, NULL, origin);
    violation.problem = hm_keep_printf(
        trial->strings, "The scan reads %" PRIu64 " line%s: %s from each of %" PRIu64 " element%s of %s.",
        lines, hm_plural(lines), hm_word_bytes(trial, bytes_read(scan)), scan->run.count,
        hm_plural(scan->run.count), hm_word_bytes(trial, scan->run.stride));
    fix_scan(trial, scan, hm_limit_goal(&scan->limit, lines), &violation);
    hm_trial_add(trial, violation);
}

/* `operands` holds the parts of each. */
static bool scan_site(HmRuleTrial *trial, const GPtrArray *operands, guint site, uint64_t count,
                      HmLimit limit, GError **error)
{
    g_autoptr(GArray) extents = g_array_new(FALSE, FALSE, sizeof(HmExtent));
    const HmPart *first = hm_part_at(operands->pdata[0], site);
    for (guint i = 0; i < operands->len; i++) {
        const GArray *parts = operands->pdata[i];
        const HmPart *part = hm_part_at(parts, MIN(site, parts->len - 1));
        if (!g_str_equal(part->site.name, first->site.name) || part->site.run.start != first->site.run.start)
            return hm_fail(error, HM_ERROR_INVALID, "%s and %s are not fields of one type or object",
                           first->name, part->name);
        g_array_append_val(extents, part->extent);
    }
    g_array_sort(extents, compare_extents);
    Scan scan = {first, first->site.run, extents, limit, trial->line_size};
    uint64_t most = MIN(scan.run.count, HM_LARGEST_SIZE / scan.run.stride);
    if (count < 1 || count > most)
        return hm_fail(error, HM_ERROR_INVALID,
                       "a scan of %s can read from 1 to %" PRIu64 " elements, not %" PRIu64, first->site.name,
                       most, count);
    scan.run.count = count;
    if (first->site.kind != HM_SITE_MEMBER || !trial->result->violations->len)
        measure(trial, &scan);
    return true;
}

bool hm_judge_scan(HmRuleTrial *trial, GError **error)
{
    guint named = trial->count - 3;
    uint64_t count;
    HmLimit limit;
    if (*trial->words[named + 1] != '<')
        return hm_fail(error, HM_ERROR_INVALID,
                       "a scan ends with its elements and a limit, as in: 100 <= 19");
    if (!hm_parse_number(trial->words[named], &count, error) ||
        !hm_parse_limit(trial->words[named + 1], trial->words[named + 2], &limit, error))
        return false;
    g_autoptr(GPtrArray) operands = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < named; i++) {
        /* Beside other fields, an array is one more field. */
        GArray *parts = named > 1 ? hm_trial_parts(trial, trial->words[i], false, error)
                                  : hm_trial_elements(trial, trial->words[i], error);
        if (!parts)
            return false;
        g_ptr_array_add(operands, parts);
    }
    for (guint site = 0; site < ((const GArray *)operands->pdata[0])->len; site++)
        if (!scan_site(trial, operands, site, count, limit, error))
            return false;
    return true;
}
