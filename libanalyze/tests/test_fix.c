/* Fixes for lines whose uses and pairs are given by hand, so that they hold whatever source made the verdict.
 */
#include <string.h>

#include "contention/advice.h"
#include "fix/origins.h"
#include "layout/build.h"
#include "tests/facts.h"

enum {
    R = HM_READ,
    W = HM_WRITE,
    RW = HM_READ | HM_WRITE,
    ATOMIC = RW | HM_ATOMIC,
    LINE = 64,
    WORD = 8,
    WORDS = 24, /* of the largest type */
    BASE = 0x10000,
    CODE = 1 << 16, /* multiples of it in the flags number the instruction */
    OWN_CODE = 100, /* an access without a number has an instruction of its own, from here on */
};

/* A thread's use of the word at `at` bytes from BASE. */
typedef struct {
    uint32_t at, thread, flags;
} Access;

/* The first uses of two words, which must be on one line. */
typedef struct {
    uint32_t first, second;
    HmSharing sharing;
    double weight;
} Pair;

#define ACCESSES(...) ((const Access[]){__VA_ARGS__, {0}})
#define PAIRS(...) ((const Pair[]){__VA_ARGS__, {0}})
#define FALSELY HM_SHARING_FALSE
#define TRULY HM_SHARING_TRUE

typedef struct {
    HmProgram *program;
    HmProfile *profile;
    HmLanguage language;
} Stage;

static void apply(const Stage *stage, HmEvent event)
{
    event.pid = event.tid = 1;
    g_assert_true(hm_program_apply(stage->program, &event, NULL));
}

/* Type "S<n>" has n words, named f0, f1 and so on. */
static Stage new_stage(void)
{
    g_autoptr(HmLayout) tables = hm_layout_new();
    for (uint64_t words = 1; words <= WORDS; words++) {
        g_autofree char *type = g_strdup_printf("S%u", (unsigned)words);
        g_assert_true(hm_layout_add_type(
            tables, &(HmType){.name = type, .origin = "test", .size = words * WORD, .align = WORD}, NULL));
        for (uint64_t i = 0; i < words; i++) {
            g_autofree char *name = g_strdup_printf("f%u", (unsigned)i);
            g_assert_true(hm_layout_add_field(
                tables, type, &(HmField){.name = name, .origin = "test", .offset = i * WORD, .size = WORD},
                NULL));
        }
    }
    g_assert_true(hm_layout_settle(tables, NULL));
    Stage stage = {hm_program_new(), hm_profile_new(), HM_LANGUAGE_C};
    stage.profile->line_size = LINE;
    g_assert_true(hm_catalog_add_tables(hm_program_catalog(stage.program), tables, NULL));
    apply(&stage,
          (HmEvent){.kind = HM_EVENT_MAPPING,
                    .mapping = {.start = BASE, .size = 1 << 20, .flags = HM_MAPPING_WRITABLE, .path = ""}});
    return stage;
}

static void clear_stage(Stage *stage)
{
    hm_profile_free(stage->profile);
    hm_program_free(stage->program);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stage, clear_stage)

static void declare(const Stage *stage, const char *name, const char *type, uint32_t at, uint64_t size,
                    uint64_t count)
{
    apply(stage, (HmEvent){.kind = HM_EVENT_RANGE,
                           .range = {HM_RANGE_REGION, BASE + at, size * count, size, count, name, type}});
}

static void allocate(const Stage *stage, uint32_t at, uint64_t size)
{
    apply(stage, (HmEvent){.kind = HM_EVENT_BLOCK, .block = {HM_BLOCK_HEAP, BASE + at, size, 1, 0}});
}

static const HmUse *use_at(const HmLine *line, uint32_t at)
{
    for (size_t i = 0; i < line->uses->len; i++)
        if (line->address + hm_line_use(line, i)->span.offset == BASE + at)
            return hm_line_use(line, i);
    return NULL;
}

static void add_line(const Stage *stage, uint32_t start, const Access *accesses, const Pair *pairs)
{
    HmProfile *profile = stage->profile;
    HmLine *line = hm_line_new();
    line->address = BASE + start;
    line->mapping = "[anon]";
    for (const Access *access = accesses; access->flags; access++) {
        HmUse use = {.span = {access->at % LINE, WORD},
                     .flags = access->flags % CODE,
                     .thread = access->thread,
                     .code = access->flags / CODE ?: OWN_CODE + (access - accesses),
                     .samples = 1,
                     .name = hm_name_data(stage->program, hm_program_process(stage->program, 1),
                                          BASE + access->at, WORD, profile->strings)};
        if (access->at - start < LINE)
            g_array_append_val(line->uses, use);
    }
    for (const Pair *pair = pairs; pair->sharing; pair++) {
        HmFieldPair named = {use_at(line, pair->first), use_at(line, pair->second), true, pair->sharing,
                             pair->weight};
        if (!named.first || !named.second)
            continue;
        g_array_append_val(line->pairs, named);
        line->sharing = !line->sharing || line->sharing == pair->sharing ? pair->sharing : HM_SHARING_MIXED;
    }
    hm_line_trace_origins(line, stage->program, profile->strings);
    line->language = stage->language;
    if (line->sharing)
        hm_advise_on_verdict(line, profile);
    g_ptr_array_add(profile->lines, line);
}

/* Returns the fix of the first line that has one. */
static const HmFix *fix_for(const Stage *stage, const Access *accesses, const Pair *pairs)
{
    for (uint32_t start = 0; start < 5 * LINE; start += LINE)
        add_line(stage, start, accesses, pairs);
    hm_advise_on_fixes(stage->profile);
    for (size_t i = 0; i < stage->profile->lines->len; i++)
        if (((const HmLine *)stage->profile->lines->pdata[i])->fix)
            return ((const HmLine *)stage->profile->lines->pdata[i])->fix;
    g_assert_not_reached();
}

/* `groups` is as in "a b | c". */
static void assert_fix(const HmFix *fix, const char *kind, const char *groups)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; fix->groups && i < fix->members->len; i++) {
        bool is_new = i && hm_fix_member(fix, i)->group != hm_fix_member(fix, i - 1)->group;
        g_string_append_printf(text, "%s%s", is_new ? " | " : i ? " " : "", hm_fix_member(fix, i)->name);
    }
    g_assert_cmpstr(hm_fix_kind_name(fix->kind), ==, kind);
    g_assert_cmpstr(text->str, ==, groups);
}

static void assert_says(const HmFix *fix, const char *words)
{
    if (!strstr(fix->text, words))
        g_error("'%s' lacks '%s'", fix->text, words);
}

static void a_writer_between_two_readers_leaves_them_together(void)
{
    g_auto(Stage) stage = new_stage();
    declare(&stage, "before", "long", 0, WORD, 1);
    declare(&stage, "hits", "long", 8, WORD, 1);
    declare(&stage, "after", "long", 16, WORD, 1);
    const HmFix *fix =
        fix_for(&stage, ACCESSES({0, 1, R}, {8, 0, ATOMIC}, {16, 1, R}), PAIRS({8, 0, FALSELY, 1}));
    assert_fix(fix, "isolate_objects", "before after | hits");
    assert_says(fix, "whole lines for hits. Wrap it in a struct");
}

static void every_notable_pair_is_parted_and_each_threads_fields_stay_together(void)
{
    g_auto(Stage) stage = new_stage();
    declare(&stage, "s", "S5", 0, 5 * WORD, 1);
    const HmFix *fix = fix_for(&stage, ACCESSES({0, 0, W}, {8, 1, W}, {16, 2, W}, {24, 0, W}, {32, 1, R}),
                               PAIRS({0, 8, FALSELY, 0.9}, {8, 16, FALSELY, 0.1}));
    assert_fix(fix, "separate_fields", "s.f0 s.f3 | s.f1 s.f4 | s.f2");
    g_assert_cmpuint(fix->new_size, ==, 3 * LINE);
    g_assert_null(fix->also);
}

static void a_lock_keeps_its_data_and_a_mixed_line_has_both_cures(void)
{
    g_auto(Stage) stage = new_stage();
    declare(&stage, "s", "S3", 0, 3 * WORD, 1);
    const HmFix *fix = fix_for(
        &stage,
        ACCESSES({0, 0, ATOMIC}, {0, 0, W}, {0, 1, ATOMIC}, {0, 1, W}, {8, 0, R}, {8, 1, R}, {16, 0, RW}),
        PAIRS({0, 8, FALSELY, 0.5}, {0, 0, TRULY, 0.3}, {0, 16, TRULY, 0.2}));
    assert_fix(fix, "separate_fields", "s.f0 s.f2 | s.f1");
    g_assert_cmpint(fix->padding, ==, HM_PADDING_HELPS);
    assert_fix(fix->true_part, "use_less", "");
    assert_says(fix->true_part, "take the lock s.f0 less often");
}

static void fields_that_conflict_in_an_element_are_parted_in_all(void)
{
    g_auto(Stage) stage = new_stage();
    declare(&stage, "queues", "S2", 0, 2 * WORD, 4);
    const HmFix *fix = fix_for(&stage, ACCESSES({0, 0, W}, {8, 1, W}, {16, 2, W}, {24, 3, W}),
                               PAIRS({8, 16, FALSELY, 0.5}, {0, 8, FALSELY, 0.3}, {16, 24, FALSELY, 0.2}));
    assert_fix(fix, "separate_fields", "queues[0].f0 | queues[0].f1");
    g_assert_cmpuint(fix->new_size, ==, 2 * LINE);
    g_assert_null(fix->also);
}

static void what_one_change_leaves_gets_another(void)
{
    g_auto(Stage) stage = new_stage();
    declare(&stage, "s", "S2", 0, 2 * WORD, 1);
    declare(&stage, "slots", "long", 16, WORD, 2);
    const HmFix *fix = fix_for(&stage, ACCESSES({0, 0, W}, {8, 1, W}, {16, 0, W}, {24, 1, W}),
                               PAIRS({16, 24, FALSELY, 0.5}, {0, 8, FALSELY, 0.3}, {8, 16, FALSELY, 0.2}));
    assert_fix(fix, "pad_elements", "");
    assert_fix(fix->also, "separate_fields", "s.f0 | s.f1");
    g_assert_null(fix->also->also);
}

static void alignment_is_offered_only_if_it_parts_every_element(void)
{
    for (uint32_t stride = 32; stride <= LINE; stride *= 2) {
        g_auto(Stage) stage = new_stage();
        allocate(&stage, 32, 4 * stride);
        declare(&stage, "slots", "Slot", 32, stride, 4);
        const HmFix *fix = fix_for(&stage, ACCESSES({88, 0, W}, {96, 1, W}), PAIRS({88, 96, FALSELY, 1}));
        assert_fix(fix, stride == LINE ? "align_allocation" : "pad_elements", "");
        g_assert_cmpuint(fix->new_size, ==, LINE);
        assert_says(fix, "aligned_alloc(64");
    }
}

static void alignment_is_not_offered_if_it_joins_fields_of_other_lines(void)
{
    g_auto(Stage) stage = new_stage();
    declare(&stage, "s", "S16", 32, 16 * WORD, 1);
    const HmFix *fix = fix_for(&stage, ACCESSES({56, 2, ATOMIC}, {56, 3, ATOMIC}, {88, 0, W}, {96, 1, W}),
                               PAIRS({88, 96, FALSELY, 1}, {56, 56, TRULY, 1}));
    assert_fix(fix, "per_thread", "");
    fix = ((const HmLine *)stage.profile->lines->pdata[1])->fix;
    assert_fix(fix, "separate_fields", "s.f7 | s.f8 | s.f3");
    g_assert_cmpint(hm_fix_member(fix, 2)->line_offset, ==, -8);
}

static void one_instruction_shows_the_stride_of_nameless_memory(void)
{
    for (uint32_t code = 0; code <= CODE; code += CODE) {
        g_auto(Stage) stage = new_stage();
        const HmFix *fix = fix_for(
            &stage,
            ACCESSES({8, 0, W | code}, {16, 0, W | 2 * code}, {32, 1, W | code}, {40, 1, W | 2 * code}),
            PAIRS({16, 32, FALSELY, 1}));
        assert_fix(fix, code ? "pad_elements" : "separate_fields",
                   code ? "" : "[anon]+0x8 [anon]+0x10 | [anon]+0x20 [anon]+0x28");
        g_assert_cmpuint(fix->size, ==, code ? 24 : 0);
    }
}

static void a_conflict_inside_nameless_elements_is_not_cured_by_padding_them(void)
{
    g_auto(Stage) stage = new_stage();
    allocate(&stage, 0, LINE);
    const HmFix *fix = fix_for(
        &stage, ACCESSES({0, 0, W | CODE}, {8, 1, W | 2 * CODE}, {32, 0, W | CODE}, {40, 1, W | 2 * CODE}),
        PAIRS({0, 8, FALSELY, 0.5}, {32, 40, FALSELY, 0.5}));
    assert_fix(fix, "separate_fields", "heap(?)+0 heap(?)+32 | heap(?)+8 heap(?)+40");
}

static void the_rows_of_a_grid_are_its_elements(void)
{
    g_auto(Stage) stage = new_stage();
    declare(&stage, "grid", "long[3]", 0, 3 * WORD, 4);
    const HmFix *fix = fix_for(&stage, ACCESSES({16, 0, W}, {24, 1, W}), PAIRS({16, 24, FALSELY, 1}));
    assert_fix(fix, "pad_elements", "");
    g_assert_cmpstr(fix->object, ==, "grid");
    g_assert_cmpuint(fix->size, ==, 3 * WORD);
}

static HmFixKind kind_for_array(const Access *accesses)
{
    g_auto(Stage) stage = new_stage();
    declare(&stage, "cells", "long", 0, WORD, 32);
    return fix_for(&stage, accesses, PAIRS({0, 24, FALSELY, 1}))->kind;
}

static void a_share_of_an_array_is_divided_and_a_pool_is_padded(void)
{
    g_assert_cmpint(kind_for_array(ACCESSES({0, 0, W}, {8, 0, W}, {16, 1, W}, {24, 1, W})), ==,
                    HM_FIX_PARTITION_ELEMENTS);
    g_assert_cmpint(kind_for_array(ACCESSES({0, 0, W}, {8, 1, W}, {16, 0, W}, {24, 1, W})), ==,
                    HM_FIX_PARTITION_ELEMENTS);
    g_assert_cmpint(kind_for_array(ACCESSES({0, 0, W}, {24, 1, W}, {40, 0, W})), ==, HM_FIX_PAD_ELEMENTS);
    g_assert_cmpint(kind_for_array(ACCESSES({0, 0, ATOMIC}, {8, 0, ATOMIC}, {24, 1, ATOMIC})), ==,
                    HM_FIX_PAD_ELEMENTS);
}

static void each_language_gets_what_it_can_do(void)
{
    static const struct {
        HmLanguage language;
        uint64_t stride, alignment;
        const char *words;
    } cases[] = {
        {HM_LANGUAGE_C, 64, 64, "_Alignas(64)"},
        {HM_LANGUAGE_CPP, 64, 64, "struct alignas(64)"},
        {HM_LANGUAGE_RUST, 64, 64, "#[repr(align(64))]"},
        /* With 64, an array that begins 56 bytes into a line would put f1 beside the next f0. */
        {HM_LANGUAGE_GO, 72, 0, "_ [56]byte"},
        {HM_LANGUAGE_FORTRAN, 72, 0, "pad(56)"},
        {HM_LANGUAGE_OTHER, 64, 64, "a multiple of 64 bytes"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Stage) stage = new_stage();
        stage.language = cases[i].language;
        declare(&stage, "slots", "S2", 0, 2 * WORD, 4);
        const HmFix *fix = fix_for(&stage, ACCESSES({0, 0, W}, {16, 1, W}), PAIRS({0, 16, FALSELY, 1}));
        g_assert_cmpuint(fix->new_size, ==, cases[i].stride);
        g_assert_cmpuint(fix->alignment, ==, cases[i].alignment);
        assert_says(fix, cases[i].words);
    }
}

static void files_and_symbols_tell_the_language(void)
{
    g_assert_cmpint(hm_language_of_file("src/a.b/sums.F90"), ==, HM_LANGUAGE_FORTRAN);
    g_assert_cmpint(hm_language_of_file("queue.h"), ==, HM_LANGUAGE_UNKNOWN);
    g_assert_cmpint(hm_language_of_symbol("_ZN4shop4Till7ring_upEv"), ==, HM_LANGUAGE_CPP);
    g_assert_cmpint(hm_language_of_symbol("_ZN4shop5count17h0123456789abcdefE.llvm.1"), ==, HM_LANGUAGE_RUST);
    g_assert_cmpint(hm_language_of_symbol("__sums_MOD_add"), ==, HM_LANGUAGE_FORTRAN);
    g_assert_cmpint(hm_language_of_symbol("work.constprop.0"), ==, HM_LANGUAGE_C);
}

static void assert_cure(const Access *accesses, const Pair *pairs, const char *kind, HmPadding padding)
{
    g_auto(Stage) stage = new_stage();
    declare(&stage, "s", "S2", 0, 2 * WORD, 1);
    const HmFix *fix = fix_for(&stage, accesses, pairs);
    assert_fix(fix, kind, "");
    g_assert_cmpint(fix->padding, ==, padding);
}

static void true_sharing_gets_the_cure_for_its_shape(void)
{
    const Pair *one = PAIRS({0, 0, TRULY, 1});
    assert_cure(ACCESSES({0, 0, ATOMIC}, {0, 1, ATOMIC}), one, "per_thread", HM_PADDING_IS_USELESS);
    assert_cure(ACCESSES({0, 0, W}, {0, 1, R}), one, "store_on_change", HM_PADDING_IS_USELESS);
    assert_cure(ACCESSES({0, 0, W}, {0, 1, W}), one, "store_on_change", HM_PADDING_IS_USELESS);
    assert_cure(ACCESSES({0, 0, RW}, {0, 1, R}), one, "use_less", HM_PADDING_IS_USELESS);
    assert_cure(ACCESSES({0, 0, W}, {0, 1, R}, {8, 1, W}, {8, 0, R}), PAIRS({0, 8, TRULY, 1}), "private_copy",
                HM_PADDING_UNDECIDED);
    /* The plain stores have no weight, and may still cost. */
    assert_cure(ACCESSES({0, 0, ATOMIC}, {0, 1, ATOMIC}, {8, 0, W}, {8, 1, W}), one, "per_thread",
                HM_PADDING_UNDECIDED);
}

static bool would_conflict(const Access *a, const Access *b)
{
    return a->thread != b->thread && (a->flags | b->flags) & HM_WRITE;
}

/* The line that a word lies on once the fix is made, with the words that it leaves alone shifted by `shift`.
 */
static int64_t line_after(const HmLine *line, uint32_t start, const Access *access, uint32_t shift)
{
    const HmFix *fix = line->fix;
    for (size_t i = 0; i < fix->members->len; i++)
        if (line->address + hm_fix_member(fix, i)->line_offset == BASE + access->at)
            return -1 - (int64_t)hm_fix_member(fix, i)->group;
    return (access->at - start + (fix->kind == HM_FIX_ALIGN_ALLOCATION ? 0 : shift)) / LINE;
}

static void assert_all_apart(const Stage *stage, const HmLine *line, uint32_t start, const Access *accesses)
{
    HmLine *const *lines = (HmLine *const *)stage->profile->lines->pdata;
    for (const Access *a = accesses; a->flags; a++)
        for (const Access *b = a + 1; b->flags; b++) {
            bool are_known = lines[a->at / LINE]->sharing && lines[b->at / LINE]->sharing;
            for (uint32_t shift = 0; are_known && would_conflict(a, b) && shift < LINE; shift += WORD)
                g_assert_cmpint(line_after(line, start, a, shift), !=, line_after(line, start, b, shift));
        }
}

static void any_lines_fix_cures_the_whole_of_a_random_struct(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint32_t kinds = 0;
    for (int round = 0; round < 300; round++) {
        Access accesses[WORDS + 1] = {0};
        Pair pairs[WORDS * WORDS] = {0};
        uint32_t start = WORD * g_rand_int_range(random, 0, LINE / WORD), count = 0, pair_count = 0;
        for (uint32_t word = 0; word < WORDS; word++)
            if (g_rand_int_range(random, 0, 4) == 0)
                accesses[count++] = (Access){start + word * WORD, g_rand_int_range(random, 0, 3),
                                             g_rand_int_range(random, 0, 3) ? W : R};
        for (const Access *a = accesses; a->flags; a++)
            for (const Access *b = a + 1; b->flags; b++)
                if (would_conflict(a, b) && a->at / LINE == b->at / LINE)
                    pairs[pair_count++] = (Pair){a->at, b->at, FALSELY, 0.1};
        if (!pair_count)
            continue;
        g_auto(Stage) stage = new_stage();
        declare(&stage, "s", "S24", start, WORDS * WORD, 1);
        fix_for(&stage, accesses, pairs);
        for (size_t i = 0; i < stage.profile->lines->len; i++) {
            const HmLine *line = stage.profile->lines->pdata[i];
            if (!line->sharing)
                continue;
            assert_all_apart(&stage, line, start, accesses);
            kinds |= 1 << line->fix->kind;
        }
    }
    g_assert_cmphex(kinds, ==, 1 << HM_FIX_SEPARATE_FIELDS | 1 << HM_FIX_ALIGN_ALLOCATION);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(a_writer_between_two_readers_leaves_them_together);
    ADD_TEST(every_notable_pair_is_parted_and_each_threads_fields_stay_together);
    ADD_TEST(a_lock_keeps_its_data_and_a_mixed_line_has_both_cures);
    ADD_TEST(fields_that_conflict_in_an_element_are_parted_in_all);
    ADD_TEST(what_one_change_leaves_gets_another);
    ADD_TEST(alignment_is_offered_only_if_it_parts_every_element);
    ADD_TEST(alignment_is_not_offered_if_it_joins_fields_of_other_lines);
    ADD_TEST(one_instruction_shows_the_stride_of_nameless_memory);
    ADD_TEST(a_conflict_inside_nameless_elements_is_not_cured_by_padding_them);
    ADD_TEST(the_rows_of_a_grid_are_its_elements);
    ADD_TEST(a_share_of_an_array_is_divided_and_a_pool_is_padded);
    ADD_TEST(each_language_gets_what_it_can_do);
    ADD_TEST(files_and_symbols_tell_the_language);
    ADD_TEST(true_sharing_gets_the_cure_for_its_shape);
    ADD_TEST(any_lines_fix_cures_the_whole_of_a_random_struct);
    return g_test_run();
}
