/*
 * The decoder against objdump, over every instruction of the C library and over random words. Each side
 * describes an instruction in the same words: one from its bits, and the other from objdump's text alone.
 */
#include <glib/gstdio.h>
#include <string.h>

#include "isa/instruction.h"
#include "tests/aarch64/binutils.h"
#include "tests/facts.h"

enum {
    MOST_WORDS = 24,
    RANDOM_WORDS = 150000,
    SP = 31,
};

/* A line of objdump's. Operands are split at commas, spaces and brackets. */
typedef struct {
    uint64_t address;
    uint32_t word;
    const char *mnemonic;
    char *words[MOST_WORDS + 4]; /* "" past the last */
    int count;
    int opening, closing; /* of the words in the address's brackets; `opening` is -1 if there is none */
    bool writes_back;     /* an exclamation mark follows them */
} Line;

typedef struct {
    HmOutline outline;
    HmInstruction does;
} Reading;

static bool parse(char *text, Line *line)
{
    *line = (Line){.address = g_ascii_strtoull(text, &text, 16), .opening = -1};
    if (!g_str_has_prefix(text, ":\t"))
        return false;
    line->word = g_ascii_strtoull(text + 2, &text, 16);
    line->mnemonic = text += strspn(text, " \t");
    text[strcspn(text, "<")] = '\0';
    if (strstr(text, "//"))
        *strstr(text, "//") = '\0';
    text += strcspn(text, "\t");
    bool is_inside = false;
    for (char last = '\0'; *text && line->count < MOST_WORDS; text++) {
        char now = *text;
        bool opens = now == '[' && !last && line->opening < 0, closes = now == ']' && is_inside;
        line->writes_back |= now == '!';
        if (opens)
            line->opening = line->count;
        if (closes)
            line->closing = line->count;
        is_inside = opens || (is_inside && !closes);
        if (opens || closes || strchr(" \t,!#", now))
            *text = '\0';
        else if (!last)
            line->words[line->count++] = text;
        last = *text;
    }
    for (size_t i = line->count; i < G_N_ELEMENTS(line->words); i++)
        line->words[i] = "";
    return *line->mnemonic != '.';
}

/* Whether the whole mnemonic matches. There are few mnemonics, so the answers are kept. */
static bool is(const Line *line, const char *pattern)
{
    static GHashTable *answers;
    if (!answers)
        answers = g_hash_table_new(NULL, NULL);
    GHashTable *of_pattern = g_hash_table_lookup(answers, pattern);
    if (!of_pattern)
        g_hash_table_insert(answers, (void *)pattern, of_pattern = g_hash_table_new(g_str_hash, g_str_equal));
    void *answer;
    if (!g_hash_table_lookup_extended(of_pattern, line->mnemonic, NULL, &answer)) {
        g_autofree char *whole = g_strdup_printf("^(%s)$", pattern);
        answer = GINT_TO_POINTER(g_regex_match_simple(whole, line->mnemonic, 0, 0));
        g_hash_table_insert(of_pattern, g_strdup(line->mnemonic), answer);
    }
    return answer;
}

static int general(const char *word)
{
    if (strcmp(word, "sp") == 0 || strcmp(word, "wsp") == 0)
        return SP;
    return (*word == 'x' || *word == 'w') && g_ascii_isdigit(word[1]) ? (int)strtol(word + 1, NULL, 10)
                                                                      : HM_NO_REGISTER;
}

static uint32_t bit_of(const Line *line, int word)
{
    return hm_register_bit(general(line->words[word]));
}

static bool is_number(const char *word)
{
    return g_ascii_isdigit(*word) || *word == '-';
}

static int64_t number(const char *word)
{
    return strtoll(word, NULL, 0);
}

static int64_t distance_to_last(const Line *line)
{
    return (int64_t)(g_ascii_strtoull(line->words[line->count - 1], NULL, 16) - line->address);
}

static HmOutline read_outline(const Line *line)
{
    bool branches = is(line, "bc?\\..*|[ct]bn?z");
    if (branches || is(line, "b"))
        return (HmOutline){4, branches ? HM_FLOW_BRANCH : HM_FLOW_JUMP, true, distance_to_last(line)};
    return (HmOutline){.length = 4,
                       .flow = is(line, "bl|blr.*") ? HM_FLOW_CALL
                               : is(line, "ret.*")  ? HM_FLOW_RETURN
                               : is(line, "br|bra.*|brk|udf|hlt|hvc|smc|dcps.|tcancel|eret.*|drps") &&
                                       !is(line, "brk[abnp].*")
                                   ? HM_FLOW_JUMP
                               : is(line, "svc") ? HM_FLOW_SYSTEM_CALL
                               : is(line, "nop") ? HM_FLOW_PADDING
                                                 : HM_FLOW_ON};
}

static unsigned width(char letter)
{
    return letter == 'b'                    ? 1
           : letter == 'h'                  ? 2
           : letter == 'w' || letter == 's' ? 4
           : letter == 'q'                  ? 16
                                            : 8;
}

/* Of a list such as {v30.4s-v1.4s}, {v0.b, v1.b}[3] or {v0.8h}. */
static unsigned structure_size(const Line *line)
{
    char *end;
    unsigned lanes = strtoul(strchr(line->words[0], '.') + 1, &end, 10), registers = line->opening;
    if (end[1] == '-')
        registers = (strtoul(end + 3, NULL, 10) - strtoul(line->words[0] + 2, NULL, 10)) % 32 + 1;
    return registers * width(*end) * (lanes && !is(line, "ld.r") ? lanes : 1);
}

#define ATOMIC_OPERATION "(ld|st)(add|clr|eor|set|[su]max|[su]min).*|swp.*|cas.*"
#define EXCLUSIVE "(ld|st)[al]?x[rp].?"
#define PAIR "(ld|st)(n|[al]?x)?p|ldpsw|casp.*"

static unsigned size_of(const Line *line)
{
    if (line->words[0][0] == '{')
        return structure_size(line);
    if (is(line, "stgp|stzg|stz2g"))
        return is(line, "stz2g") ? 32 : 16;
    unsigned each = width(line->words[is(line, "stl?x[rp]")][0]);
    if (is(line, ".*(b|h|sw)") && !is(line, "ldrab"))
        each = width(line->mnemonic[strlen(line->mnemonic) - 1]);
    return is(line, PAIR) ? 2 * each : each;
}

static unsigned flags_of(const Line *line)
{
    if (is(line, ATOMIC_OPERATION))
        return HM_READ | HM_WRITE | HM_ATOMIC;
    return (is(line, "ld.*") ? HM_READ : HM_WRITE) | (is(line, EXCLUSIVE) ? HM_ATOMIC | HM_EXCLUSIVE : 0);
}

static void read_address(const Line *line, HmOperand *access)
{
    char *const *words = line->words + line->opening;
    int count = line->closing - line->opening;
    access->base = general(words[0]);
    if (*words[0] == 'z' || (count > 1 && *words[1] == 'z') || (count > 2 && strcmp(words[2], "mul") == 0)) {
        access->flags |= HM_UNPLACED;
    } else if (count > 1 && is_number(words[1])) {
        access->displacement = number(words[1]);
    } else if (count > 1) {
        access->index = general(words[1]);
        access->scale = count > 3 ? 1 << number(words[3]) : 1;
        if (*words[1] == 'w')
            access->index_kind = *words[2] == 's' ? HM_INDEX_SIGNED_32 : HM_INDEX_UNSIGNED_32;
    }
}

static uint32_t registers_loaded(const Line *line)
{
    if (is(line, "casp.*|ld(n|a?x)?p|ldpsw"))
        return bit_of(line, 0) | bit_of(line, 1);
    if (is(line, "cas.*|stl?x.*"))
        return bit_of(line, 0);
    return is(line, "ld.*|swp.*") ? bit_of(line, is(line, ATOMIC_OPERATION)) : 0;
}

static void read_load_or_store(const Line *line, HmInstruction *does)
{
    bool is_sve = strchr("zp", line->words[0][line->words[0][0] == '{']);
    HmOperand access = {.flags = flags_of(line) | (is_sve ? HM_MASKED : 0), .index = HM_NO_REGISTER};
    read_address(line, &access);
    if (!is(line, "prf.*|ldgm?|st2?g")) {
        access.size = is_sve ? 0 : size_of(line);
        does->accesses[does->access_count++] = access;
    }
    does->written = registers_loaded(line);
    does->drains_stores =
        is(line, "stl(r|lr|ur|xr|xp)[bh]?") || (is(line, ATOMIC_OPERATION) && is(line, ".*l[bh]?"));

    const char *after = line->words[line->closing];
    uint32_t base = hm_register_bit(access.base);
    if ((line->writes_back || is_number(after)) && !(does->written & base) && !is(line, "ldra[ab]")) {
        does->stepped = base;
        does->step = line->writes_back ? access.displacement : number(after);
    }
    does->written |= line->writes_back || *after ? base : 0;
}

static void read_copy_or_set(const Line *line, HmInstruction *does)
{
    does->accesses[does->access_count++].flags = HM_WRITE | HM_UNPLACED;
    does->written = bit_of(line, 0) | bit_of(line, 1);
    if (is(line, "cpy.*")) {
        does->accesses[does->access_count++].flags = HM_READ | HM_UNPLACED;
        does->written |= hm_register_bit(general(line->words[1] + 1)) | bit_of(line, 2);
    }
}

static void read_other(const Line *line, HmInstruction *does)
{
    const char *first = line->words[0];
    if (is(line, "bl|blr.*|(pac|aut)i[ab](sp|z)|xpaclri"))
        does->written = 1U << 30;
    else if (is(line, "chkfeat") || (is(line, "hint") && number(first) == 40))
        does->written = 1U << 16;
    else if (is(line, "(pac|aut)i[ab]1716|svc"))
        does->written = is(line, "svc") ? 1 : 1U << 17;
    else if (!is(line, "[ct]bn?z|br.*|ret|c?cm[pn]p?|tst|rmif|setf.*|cterm..|wf[ei]t"))
        does->written = bit_of(line, 0);

    if (is(line, "add|sub") && does->written && *first != 'w' && strcmp(first, line->words[1]) == 0 &&
        is_number(line->words[2])) {
        does->stepped = does->written;
        does->step = (is(line, "add") ? 1 : -1) * (number(line->words[2]) << number(line->words[4]));
    }
    does->drains_stores =
        is(line, "dmb|dsb") && (is_number(first) ? number(first) & 2 : !g_str_has_suffix(first, "ld"));
    if (is(line, "ldr|ldrsw"))
        does->accesses[does->access_count++] = (HmOperand){.displacement = distance_to_last(line),
                                                           .size = size_of(line),
                                                           .flags = HM_READ,
                                                           .base = HM_STOP_ADDRESS,
                                                           .index = HM_NO_REGISTER};
    if (is(line, "dc") && g_str_has_suffix(first, "zva"))
        does->accesses[does->access_count++] =
            (HmOperand){.size = 64,
                        .flags = HM_WRITE | (bit_of(line, 1) ? 0 : HM_UNPLACED),
                        .base = general(line->words[1]),
                        .index = HM_NO_REGISTER};
}

static Reading read_text(const Line *line)
{
    Reading reading = {.outline = read_outline(line)};
    if (line->opening < 0 || is(line, "adr"))
        read_other(line, &reading.does);
    else if (is(line, "(cpy|set).*"))
        read_copy_or_set(line, &reading.does);
    else
        read_load_or_store(line, &reading.does);
    return reading;
}

static Reading read_bits(uint32_t word)
{
    Reading reading;
    word = GUINT32_TO_LE(word);
    g_assert_true(hm_isa_aarch64.outline((const uint8_t *)&word, sizeof word, &reading.outline));
    hm_isa_aarch64.describe((const uint8_t *)&word, sizeof word, &reading.does);
    return reading;
}

static char *spell(const Reading *reading)
{
    const HmInstruction *does = &reading->does;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "flow %d to %ld, writes %#x, steps %#x by %ld, drains %d", reading->outline.flow,
                    reading->outline.target, does->written, does->step ? does->stepped : 0, does->step,
                    does->drains_stores);
    for (const HmOperand *access = does->accesses; access < does->accesses + does->access_count; access++) {
        g_string_append_printf(text, "; flags %#x size %u", access->flags & ~HM_IN_FRAME, access->size);
        if (!(access->flags & HM_UNPLACED))
            g_string_append_printf(text, " at %d%+ld", access->base, access->displacement);
        if (!(access->flags & HM_UNPLACED) && access->index != HM_NO_REGISTER)
            g_string_append_printf(text, " + %d * %u as %u", access->index, access->scale,
                                   access->index_kind);
    }
    return g_string_free(text, FALSE);
}

typedef struct {
    unsigned instructions, accesses, unknown, wrong;
} Tally;

static void compare(const Line *line, Tally *tally)
{
    Reading ours = read_bits(line->word);
    bool is_sme = (line->word & 0x9e000000) == 0x80000000;
    tally->instructions++;
    tally->accesses += ours.does.access_count > 0;
    if (ours.does.written == UINT32_MAX) {
        tally->unknown += !is_sme;
        return;
    }
    Reading theirs = read_text(line);
    g_autofree char *seen = spell(&ours), *expected = spell(&theirs);
    if (strcmp(seen, expected) != 0 && tally->wrong++ < 20)
        g_test_message("%08x %s: decoded as \"%s\", not \"%s\"", line->word, line->mnemonic, seen, expected);
}

static Tally compare_all(const char *const *objdump)
{
    g_autofree char *listing = output_of(objdump);
    Tally tally = {0};
    /* Not strsep, whose stand-in under ASan measures all that is left each time. */
    const char *end = listing + strlen(listing);
    for (char *text = listing, *next; (next = memchr(text, '\n', end - text)); text = next + 1) {
        *next = '\0';
        Line line;
        if (parse(text, &line))
            compare(&line, &tally);
    }
    g_test_message("%u instructions, %u with an access, %u unknown", tally.instructions, tally.accesses,
                   tally.unknown);
    g_assert_cmpuint(tally.wrong, ==, 0);
    return tally;
}

static const char objdump[] = BINUTILS "objdump";

static void every_instruction_of_libc_agrees(void)
{
    const char *libc = "/usr/aarch64-linux-gnu/lib/libc.so.6";
    if (!g_file_test(libc, G_FILE_TEST_EXISTS))
        libc = "/lib/aarch64-linux-gnu/libc.so.6";
    if (!g_file_test(libc, G_FILE_TEST_EXISTS)) {
        g_test_skip("libc6-arm64-cross is not installed");
        return;
    }
    Tally tally = compare_all((const char *[]){objdump, "-d", "-z", libc, NULL});
    g_assert_cmpuint(tally.accesses, >, 50000);
    g_assert_cmpuint(tally.unknown, ==, 0);
}

/* Some groups have fields that must be all ones or all zeros, and are too small for chance to find. */
static uint32_t random_word(GRand *random)
{
    static const struct {
        uint32_t mask, value;
    } groups[] = {
        {0x3f1f7c00, 0x081f7c00}, {0x3f007c00, 0x08007c00}, {0xbe9f0000, 0x0c000000},
        {0x3f200c00, 0x38200000}, {0x3f3f0c00, 0x383f0000}, {0xfff8f01f, 0xd500301f},
        {0xfffff01f, 0xd503201f}, {0xfffff000, 0xd50b7000}, {0xfe1f07e0, 0xd61f0000},
        {0x5f20fc00, 0x1e200000}, {0xfe208000, 0x04208000}, {0xff388000, 0x25288000},
    };
    uint32_t word = g_rand_int(random), group = g_rand_int_range(random, 0, 6 * G_N_ELEMENTS(groups));
    return group < G_N_ELEMENTS(groups) ? (word & ~groups[group].mask) | groups[group].value : word;
}

static void random_instructions_agree(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t count = g_test_thorough() ? 20 * RANDOM_WORDS : RANDOM_WORDS;
    g_autofree uint32_t *words = g_new(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        words[i] = GUINT32_TO_LE(random_word(random));
    g_autofree char *path = NULL;
    g_close(g_file_open_tmp("hitmap-XXXXXX", &path, NULL), NULL);
    g_assert_true(g_file_set_contents(path, (const char *)words, count * sizeof words[0], NULL));
    Tally tally = compare_all((const char *[]){objdump, "-D", "-b", "binary", "-m", "aarch64", path, NULL});
    g_unlink(path);
    g_assert_cmpuint(tally.accesses, >, count / 10);
    /* Stores to devices, the kernel's own, and whatever a newer objdump knows. */
    g_assert_cmpuint(tally.unknown, <, tally.instructions / 50);
}

int main(int argc, char **argv)
{
    require_binutils();
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(every_instruction_of_libc_agrees);
    ADD_TEST(random_instructions_agree);
    return g_test_run();
}
