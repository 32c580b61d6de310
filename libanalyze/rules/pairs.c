/* `apart`, `groups` and `together`: rules about two things. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/order.h"
#include "base/text.h"
#include "rules/remedy.h"
#include "rules/wording.h"

static bool have_one_site(const HmPart *a, const HmPart *b)
{
    return a->site.kind == b->site.kind && g_str_equal(a->site.name, b->site.name) &&
           a->site.file == b->site.file && a->site.section == b->site.section;
}

static bool have_same_elements(const HmPart *a, const HmPart *b)
{
    return have_one_site(a, b) && memcmp(&a->site.run, &b->site.run, sizeof(HmElementRun)) == 0;
}

static HmViolation meeting(const HmRuleTrial *trial, const HmPart *a, const HmPart *b,
                           const HmWitness *witness)
{
    bool indexed = witness->first || witness->second || !have_same_elements(a, b);
    HmViolation violation = hm_violation_at(trial, a, b, witness->origin);
    violation.problem = hm_keep_printf(trial->strings, "%s and %s share a line.",
                                       hm_word_part(trial, a, witness->first, indexed),
                                       hm_word_part(trial, b, witness->second, indexed));
    return violation;
}

/* A flexible array runs on over whatever is named after its start. */
static HmPart reaching(const HmPart *part, const HmPart *other)
{
    HmPart wide = *part;
    if (part->is_open)
        wide.extent = hm_hull(part->extent, (HmExtent){MAX(part->extent.offset, other->extent.offset), 1});
    return wide;
}

static void fix_apart(const HmRuleTrial *trial, const HmPart *a, const HmPart *b, HmViolation *violation)
{
    if (a->extent.offset > b->extent.offset) {
        fix_apart(trial, b, a, violation);
    } else if (hm_extent_end(a->extent) > b->extent.offset) {
        violation->remedy = "They have bytes in common. Make them separate members, a line apart.";
    } else {
        hm_violation_set_fix(violation, trial, a,
                             hm_rule_search_fix(trial, a, b, HM_MOVE_SECOND, hm_find_meeting));
    }
}

/* A field is apart from itself if it is so in every two elements. */
static void part_fields(HmRuleTrial *trial, const HmPart *first, const HmPart *second)
{
    HmPart a = reaching(first, second), b = reaching(second, first);
    bool is_one = g_str_equal(a.path, b.path);
    HmHazard *hazard = is_one ? hm_find_meeting_across : hm_find_meeting;
    HmWitness witness;
    if (!hazard(&a.site.run, a.extent, b.extent, trial->line_size, &witness))
        return;
    HmViolation violation = meeting(trial, &a, &b, &witness);
    if (is_one)
        hm_violation_set_fix(&violation, trial, &a,
                             hm_rule_search_fix(trial, &a, &a, HM_MOVE_NOTHING, hazard));
    else
        fix_apart(trial, &a, &b, &violation);
    hm_trial_add(trial, violation);
}

/* With whole lines for the second, neither the order of the two nor their neighbours matter any more. */
static void fix_runs(const HmRuleTrial *trial, const HmPart *first, const HmPart *second,
                     HmViolation *violation)
{
    bool are_elements = have_one_site(first, second);
    HmFix fix =
        hm_rule_fix(trial, are_elements ? HM_FIX_PAD_ELEMENTS : HM_FIX_ISOLATE_OBJECTS, second, first);
    fix.is_array = are_elements;
    fix.needs_wrapper = !second->site.type || !hm_layout_find_type(trial->subject->types, second->site.type);
    fix.new_size =
        hm_language_can_align(fix.language) ? hm_round_up(fix.size, fix.line_size) : fix.size + fix.line_size;
    hm_violation_set_fix(violation, trial, second, fix);
}

static void part_runs(HmRuleTrial *trial, const HmPart *a, const HmPart *b)
{
    if (a->site.run.start > b->site.run.start) {
        part_runs(trial, b, a);
        return;
    }
    HmWitness witness;
    if (!hm_find_meeting_of_runs(&a->site.run, a->extent, &b->site.run, b->extent, trial->line_size,
                                 &witness))
        return;
    HmViolation violation = meeting(trial, a, b, &witness);
    violation.placement = hm_keep_printf(
        trial->strings, "%s %s starts %s after it.", violation.placement,
        *b->path && !b->is_indexed ? b->site.name : b->name,
        hm_word_bytes(trial, b->site.run.start - a->site.run.start + (b->is_indexed ? b->extent.offset : 0)));
    fix_runs(trial, a, b, &violation);
    hm_trial_add(trial, violation);
}

/* Whether a linker can bring them onto one line by putting the second's section after the first's. */
static bool meet_when_linked(HmRuleTrial *trial, const HmPart *a, const HmPart *b)
{
    const HmElementRun *first = &a->site.run, *second = &b->site.run;
    for (uint64_t origin = 0; origin < trial->line_size; origin += first->align) {
        uint64_t next = hm_round_up(origin + a->site.section->size, second->align);
        HmWitness witness = {origin, first->count - 1, 0};
        if (!hm_share_a_line(hm_run_place(first, origin, witness.first, a->extent),
                             hm_run_place(second, next, 0, b->extent), trial->line_size))
            continue;
        HmViolation violation = meeting(trial, a, b, &witness);
        violation.placement = hm_keep_printf(trial->strings, "%s The linker then puts %s of %s next.",
                                             violation.placement, b->site.section->name, b->site.file->name);
        fix_runs(trial, a, b, &violation);
        hm_trial_add(trial, violation);
        return true;
    }
    return false;
}

/* False if the files do not tell how the two lie to each other. */
static bool keep_apart(HmRuleTrial *trial, const HmPart *a, const HmPart *b)
{
    const HmStatics *first = a->site.file, *second = b->site.file;
    if (have_same_elements(a, b))
        part_fields(trial, a, b);
    else if (have_one_site(a, b) ||
             (first && first == second && (first->is_linked || a->site.section == b->site.section)))
        part_runs(trial, a, b);
    else if (!first || !second || first->is_linked != second->is_linked)
        return false;
    /* Linked files have pages of their own, and so has read-only data. */
    else if (!first->is_linked && a->site.section->is_writable == b->site.section->is_writable &&
             !meet_when_linked(trial, a, b))
        meet_when_linked(trial, b, a);
    return true;
}

static bool names_pointer(const HmPart *part)
{
    return part->site.kind == HM_SITE_POINTER && !*part->path && !part->is_indexed;
}

/* Nothing tells where a pointer leads, so beside another object its name means the variable itself. */
static void take_variable(const HmRuleTrial *trial, GArray *parts, const GArray *others)
{
    const HmPart pointer = *hm_part_at(parts, 0);
    const GArray *symbols = g_hash_table_lookup(trial->subject->symbols, pointer.site.name);
    if (!symbols || !names_pointer(&pointer) ||
        g_str_equal(pointer.site.name, hm_part_at(others, 0)->site.name))
        return;
    g_array_set_size(parts, symbols->len);
    for (guint i = 0; i < symbols->len; i++) {
        const HmRuleSite *site = &g_array_index(symbols, HmRuleSite, i);
        g_array_index(parts, HmPart, i) = (HmPart){
            .site = *site, .name = pointer.name, .path = "", .extent = {0, site->run.stride}, .align = 1};
    }
}

bool hm_judge_apart(HmRuleTrial *trial, GError **error)
{
    g_autoptr(GArray) first = hm_trial_parts(trial, trial->words[0], true, error);
    g_autoptr(GArray) second = first ? hm_trial_parts(trial, trial->words[1], true, error) : NULL;
    if (!second)
        return false;
    take_variable(trial, first, second);
    take_variable(trial, second, first);
    bool compared = false;
    for (guint i = 0; i < first->len; i++) {
        for (guint j = 0; j < second->len; j++) {
            const HmPart *a = hm_part_at(first, i), *b = hm_part_at(second, j);
            if (have_same_elements(a, b) && g_str_equal(a->path, b->path) && a->site.run.count == 1)
                return hm_fail(error, HM_ERROR_INVALID, "there is one %s, and it cannot be apart from itself",
                               a->name);
            /* Among static objects of one name, each is held against itself alone. */
            if (i == j || !g_str_equal(a->site.name, b->site.name))
                compared |= keep_apart(trial, a, b);
        }
    }
    return compared || hm_fail(error, HM_ERROR_INVALID,
                               "nothing tells where %s lies from %s; apart takes fields of one type or "
                               "object, or two static objects",
                               trial->words[0], trial->words[1]);
}

typedef struct {
    const char *group;
    GArray *parts; /* HmPart, one for each site */
} Member;

static void clear_member(void *member)
{
    g_array_unref(((Member *)member)->parts);
}

static GArray *new_members(void)
{
    GArray *members = g_array_new(FALSE, FALSE, sizeof(Member));
    g_array_set_clear_func(members, clear_member);
    return members;
}

static const HmPart *member_part(const GArray *members, guint index, guint site)
{
    return hm_part_at(g_array_index(members, Member, index).parts, site);
}

static const char *member_group(const GArray *members, guint index)
{
    return g_array_index(members, Member, index).group;
}

static bool add_member(const HmRuleTrial *trial, GArray *members, const char *group, const char *operand,
                       GError **error)
{
    Member member = {group, hm_trial_parts(trial, operand, false, error)};
    if (!member.parts)
        return false;
    g_array_append_val(members, member);
    const HmPart *part = hm_part_at(member.parts, 0), *first = member_part(members, 0, 0);
    if (!have_same_elements(first, part))
        return hm_fail(error, HM_ERROR_INVALID, "%s and %s are not fields of one type or object", first->name,
                       part->name);
    for (guint i = 0; i + 1 < members->len; i++)
        if (g_str_equal(member_part(members, i, 0)->name, part->name))
            return hm_fail(error, HM_ERROR_INVALID, "%s is named twice", part->name);
    return true;
}

static guint site_count(const GArray *members)
{
    return g_array_index(members, Member, 0).parts->len;
}

/* The group's first field, stretched over the rest. */
static HmPart span_group(const GArray *members, const char *group, guint site)
{
    HmPart span = {0};
    for (guint i = 0; i < members->len; i++) {
        const HmPart *part = member_part(members, i, site);
        if (member_group(members, i) != group)
            continue;
        HmExtent both = span.name ? hm_hull(span.extent, part->extent) : part->extent;
        if (!span.name || part->extent.offset < span.extent.offset)
            span = *part;
        span.extent = both;
    }
    return span;
}

static bool find_group_meeting(const HmRuleTrial *trial, const GArray *members, const char *const groups[2],
                               guint site, HmViolation *violation)
{
    for (guint i = 0; i < members->len; i++) {
        for (guint j = 0; member_group(members, i) == groups[0] && j < members->len; j++) {
            const HmPart *first = member_part(members, i, site), *second = member_part(members, j, site);
            HmPart a = reaching(first, second), b = reaching(second, first);
            HmWitness witness;
            if (member_group(members, j) == groups[1] &&
                hm_find_meeting(&a.site.run, a.extent, b.extent, trial->line_size, &witness)) {
                *violation = meeting(trial, &a, &b, &witness);
                return true;
            }
        }
    }
    return false;
}

static void part_groups(HmRuleTrial *trial, const GArray *members, const char *const groups[2], guint site)
{
    HmViolation violation;
    if (!find_group_meeting(trial, members, groups, site, &violation))
        return;
    violation.problem = hm_keep_printf(trial->strings, "%s Their groups are %s and %s.", violation.problem,
                                       groups[0], groups[1]);
    HmPart a = span_group(members, groups[0], site), b = span_group(members, groups[1], site);
    if (hm_share_a_line(a.extent, b.extent, 1))
        hm_violation_set_fix(&violation, trial, &a, hm_rule_fix(trial, HM_FIX_SEPARATE_FIELDS, &a, &b));
    else
        fix_apart(trial, &a, &b, &violation);
    hm_trial_add(trial, violation);
}

/* A group's name is one pointer, however often it is written. */
static bool read_groups(const HmRuleTrial *trial, GArray *members, GPtrArray *groups, GError **error)
{
    const char *root = trial->words[0], *group = NULL;
    g_autofree char *prefix = g_strconcat(root, ".", NULL);
    for (guint i = 1; i < trial->count; i++) {
        const char *word = trial->words[i];
        if (g_str_has_suffix(word, ":")) {
            group = hm_keep_printf(trial->strings, "%.*s", (int)strlen(word) - 1, word);
            if (i + 1 == trial->count || g_str_has_suffix(trial->words[i + 1], ":"))
                return hm_fail(error, HM_ERROR_INVALID, "the group %s has no fields", group);
            if (!g_ptr_array_find(groups, group, NULL))
                g_ptr_array_add(groups, (char *)group);
            continue;
        }
        g_autofree char *operand = g_strconcat(g_str_has_prefix(word, prefix) ? "" : prefix, word, NULL);
        if (!group)
            return hm_fail(error, HM_ERROR_INVALID,
                           "a group begins with a name and a colon, as in producer: %s", word);
        if (!add_member(trial, members, group, operand, error))
            return false;
    }
    return groups->len > 1 || hm_fail(error, HM_ERROR_INVALID, "it takes two groups to keep apart");
}

bool hm_judge_groups(HmRuleTrial *trial, GError **error)
{
    g_autoptr(GArray) members = new_members();
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    if (!read_groups(trial, members, groups, error))
        return false;
    for (guint site = 0; site < site_count(members); site++)
        for (guint i = 0; i < groups->len; i++)
            for (guint j = i + 1; j < groups->len; j++)
                part_groups(trial, members, (const char *[]){groups->pdata[i], groups->pdata[j]}, site);
    return true;
}

/* Bringing `b` up behind `a` costs no bytes, but only padding and alignment leave the order alone. */
static void fix_together(const HmRuleTrial *trial, const HmPart *a, const HmPart *b, bool may_reorder,
                         HmViolation *violation)
{
    uint32_t line = trial->line_size;
    HmPart moved = *b;
    moved.extent.offset = MIN(hm_round_up(hm_extent_end(a->extent), b->align), b->extent.offset);
    HmFix fix = {0}, reordered = {0};
    if (hm_hull(a->extent, b->extent).size <= line)
        fix = hm_rule_search_fix(trial, a, b, HM_MOVE_BOTH, hm_find_split);
    if (may_reorder && hm_hull(a->extent, moved.extent).size <= line)
        reordered = hm_rule_search_fix(trial, a, &moved, HM_MOVE_BOTH, hm_find_split);
    reordered.moves[1].from = b->extent;
    if (reordered.kind && (!fix.kind || reordered.new_size < fix.new_size))
        fix = reordered;
    hm_violation_set_fix(violation, trial, a,
                         fix.kind ? fix : hm_rule_fix(trial, HM_FIX_GATHER_FIELDS, a, b));
}

static void keep_together(HmRuleTrial *trial, const GArray *members, guint site)
{
    const HmPart *a = member_part(members, 0, site), *b = member_part(members, members->len - 1, site);
    for (guint i = 0; i < members->len; i++) {
        const HmPart *part = member_part(members, i, site);
        a = part->extent.offset < a->extent.offset ? part : a;
        b = hm_extent_end(part->extent) > hm_extent_end(b->extent) ? part : b;
    }
    HmWitness witness;
    if (!hm_find_split(&a->site.run, a->extent, b->extent, trial->line_size, &witness))
        return;
    HmViolation violation = hm_violation_at(trial, a, b, witness.origin);
    violation.problem = hm_keep_printf(trial->strings, "%s and %s are not on one line.",
                                       hm_word_part(trial, a, witness.first, witness.first),
                                       hm_word_part(trial, b, witness.first, witness.first));
    fix_together(trial, a, b, members->len == 2, &violation);
    hm_trial_add(trial, violation);
}

bool hm_judge_together(HmRuleTrial *trial, GError **error)
{
    g_autoptr(GArray) members = new_members();
    for (guint i = 0; i < trial->count; i++) {
        if (!add_member(trial, members, NULL, trial->words[i], error))
            return false;
        if (member_part(members, i, 0)->is_open)
            return hm_fail(error, HM_ERROR_INVALID, "%s has no known end; name one of its elements",
                           trial->words[i]);
    }
    for (guint site = 0; site < site_count(members); site++)
        keep_together(trial, members, site);
    return true;
}
