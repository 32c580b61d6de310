/* A rule's fix in words. It has no members, and names its fields by its moves. */
#include <inttypes.h>

#include "base/text.h"
#include "fix/idioms.h"
#include "fix/wording.h"

static bool is_moved(const HmFixMove *move)
{
    return move->to.offset != move->from.offset;
}

/* Rust can align only a type. */
static void add_alignment(GString *text, const HmFix *fix, const char *name)
{
    g_autofree char *alignment = hm_idiom(fix, HM_IDIOM_ALIGNMENT);
    bool needs_type = fix->language == HM_LANGUAGE_RUST && g_strcmp0(name, fix->type) != 0;
    g_string_append_printf(text, "give %s %s%s", name, needs_type ? "a type with " : "", alignment);
}

static GString *begin_clause(GString *text)
{
    return g_string_append(text, text->len ? " and " : "");
}

static void word_placement(GString *text, const HmFix *fix)
{
    const HmFixMove *a = &fix->moves[0], *b = &fix->moves[1];
    if (is_moved(a))
        g_string_append_printf(text, "move %s to offset %" PRIu64, a->name, a->to.offset);
    if (is_moved(b) && b->name != a->name)
        g_string_append_printf(begin_clause(text), "move %s to offset %" PRIu64, b->name, b->to.offset);
    uint64_t shift = b->to.offset - MIN(b->from.offset, b->to.offset);
    bool aligns_type = hm_fix_aligns(fix) && !fix->object && !fix->is_array;
    bool rounds_up = aligns_type && hm_language_can_align(fix->language) &&
                     fix->new_size == hm_round_up(fix->size + shift, fix->alignment);
    if (fix->new_size != fix->size && !rounds_up)
        g_string_append_printf(begin_clause(text), "pad %s from %" PRIu64 " to %" PRIu64 " bytes",
                               fix->type ?: fix->object, fix->size, fix->new_size);
    if (hm_fix_aligns(fix) && (fix->storage == HM_STORAGE_HEAP || fix->is_array))
        g_string_append_printf(begin_clause(text), "allocate %s at a multiple of %" PRIu64,
                               fix->object ?: "the array", fix->alignment);
    else if (hm_fix_aligns(fix))
        add_alignment(begin_clause(text), fix, fix->object ?: fix->type);
    if (fix->new_size != fix->size && rounds_up)
        g_string_append_printf(text, ", which takes it from %" PRIu64 " to %" PRIu64 " bytes", fix->size,
                               fix->new_size);
    g_string_append_c(text, '.');
    if (fix->language == HM_LANGUAGE_RUST && (is_moved(a) || is_moved(b)))
        g_string_append(text, " Only #[repr(C)] keeps fields where they are declared.");
    g_autofree char *warning = hm_idiom(fix, HM_IDIOM_HEAP_WARNING);
    if (aligns_type && warning)
        g_string_append_printf(text, " On the heap, align the allocation too: %s.", warning);
}

static void word_resize(GString *text, const HmFix *fix)
{
    uint64_t change = MAX(fix->size, fix->new_size) - MIN(fix->size, fix->new_size);
    if (fix->is_array)
        g_string_append_printf(
            text, "shrink %s from %" PRIu64 " to %" PRIu64 " byte%s, in an array on a line boundary.",
            fix->type, fix->size, fix->new_size, hm_plural(fix->new_size));
    else
        g_string_append_printf(text,
                               fix->new_size > fix->size ? "add %" PRIu64 " byte%s of padding."
                                                         : "take %" PRIu64 " byte%s out of it.",
                               change, hm_plural(change));
}

static void word_alignment(GString *text, const HmFix *fix)
{
    if (fix->alignment < fix->old_alignment)
        g_string_append_printf(text, "lower its alignment to %" PRIu64, fix->alignment);
    else
        add_alignment(text, fix, fix->moves[0].name);
    g_string_append_c(text, '.');
}

static void word_gathering(GString *text, const HmFix *fix)
{
    g_string_append_printf(text, "they span %" PRIu64 " bytes. Bring them within %u, and ",
                           hm_hull(fix->moves[0].from, fix->moves[1].from).size, fix->line_size);
    add_alignment(text, fix, "the first");
    g_string_append_c(text, '.');
}

char *hm_word_rule_fix(const HmFix *fix)
{
    GString *text = g_string_new(NULL);
    g_autofree char *how = NULL;
    switch (fix->kind) {
    case HM_FIX_SEPARATE_FIELDS:
        how = hm_idiom(fix, HM_IDIOM_SEPARATE_FIELDS);
        g_string_append_printf(text, "the groups are interleaved. %s", how);
        break;
    case HM_FIX_PAD_ELEMENTS:
        how = hm_idiom(fix, fix->needs_wrapper ? HM_IDIOM_PAD_SCALAR : HM_IDIOM_PAD_STRUCT);
        g_string_append_printf(text, "give each element of %s lines of its own: %s.",
                               fix->object ?: fix->type, how);
        break;
    case HM_FIX_ISOLATE_OBJECTS:
        how = hm_idiom(fix, HM_IDIOM_ISOLATE);
        g_string_append_printf(text, "give %s whole lines. %s", fix->object, how);
        break;
    case HM_FIX_SPLIT_FIELD:
        g_string_append_printf(
            text,
            "move the %" PRIu64
            " byte%s that it reads of each element to an array of their own, on a line boundary.",
            fix->new_size, hm_plural(fix->new_size));
        break;
    case HM_FIX_ALIGN_ALLOCATION:
        word_alignment(text, fix);
        break;
    case HM_FIX_GATHER_FIELDS:
        word_gathering(text, fix);
        break;
    case HM_FIX_RESIZE:
        word_resize(text, fix);
        break;
    default:
        word_placement(text, fix);
    }
    *text->str = g_ascii_toupper(*text->str);
    return g_string_free(text, FALSE);
}
