/* Frame rules, from tables written out here; and wrappers, from their machine code. */
#include <glib.h>

#include "isa/wrappers.h"
#include "unwind/frame_rule.h"

enum {
    TABLES = 0x2000,
    FUNCTION = 0x1000
};

// clang-format off
static const uint8_t tables[] = {
    /* .eh_frame_hdr: one function, 0x1000 below it, with its entry at 44 */
    1, 0x1b, 0x03, 0x3b, 16, 0, 0, 0, 1, 0, 0, 0, 0x00, 0xf0, 0xff, 0xff, 44, 0, 0, 0,
    /* The common part: the frame is the stack pointer plus 8, and the return address 8 below that. */
    20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0,
    /* The entry, for 0x40 bytes */
    35, 0, 0, 0, 28, 0, 0, 0, 0xcc, 0xef, 0xff, 0xff, 0x40, 0, 0, 0, 0,
    0x41, 0x0e, 16, 0x86, 2,      /* from 1: push rbp */
    0x43, 0x0d, 6,                /* from 4: mov rbp, rsp */
    0x02, 12, 0x0a, 0x0c, 7, 8,   /* from 16: an early return */
    0x41, 0x0b,                   /* from 17: as before it */
    0x4f, 0x0f, 1, 0x30,          /* from 32: an expression */
    0, 0,
};
// clang-format on

static void assert_rule(uint64_t offset, HmFrameRule expected)
{
    HmFrameRule rule =
        hm_frame_rule(&(HmUnwindTables){tables, sizeof tables, TABLES, TABLES}, FUNCTION + offset);
    g_assert_cmpint(rule.base, ==, expected.base);
    g_assert_cmpuint(rule.size, ==, expected.size);
    g_assert_cmpuint(rule.saved_fp, ==, expected.saved_fp);
    g_assert_cmpuint(rule.saved_return, ==, expected.saved_return);
}

static void test_rules_follow_the_function(void)
{
    assert_rule(-1, (HmFrameRule){HM_FRAME_UNKNOWN, 0, 0, 0});
    assert_rule(0, (HmFrameRule){HM_FRAME_FROM_SP, 8, 0, 8});
    assert_rule(3, (HmFrameRule){HM_FRAME_FROM_SP, 16, 16, 8});
    assert_rule(4, (HmFrameRule){HM_FRAME_FROM_FP, 16, 16, 8});
    assert_rule(16, (HmFrameRule){HM_FRAME_FROM_SP, 8, 16, 8});
    assert_rule(31, (HmFrameRule){HM_FRAME_FROM_FP, 16, 16, 8});
    assert_rule(32, (HmFrameRule){HM_FRAME_LAST, 0, 0, 0});
    assert_rule(0x40, (HmFrameRule){HM_FRAME_UNKNOWN, 0, 0, 0});
}

/* The sanitizers check the reads. */
static void test_damaged_tables_give_sound_rules_or_none(void)
{
    for (size_t at = 0; at < sizeof tables; at++)
        for (unsigned value = 0; value <= 256; value++) {
            size_t size = value == 256 ? at : sizeof tables;
            g_autofree uint8_t *damaged = g_memdup2(tables, size);
            if (value < 256)
                damaged[at] = value;
            HmFrameRule rule = hm_frame_rule(&(HmUnwindTables){damaged, size, TABLES, TABLES}, FUNCTION + 20);
            g_assert_true(rule.base < HM_FRAME_FROM_SP ||
                          (rule.size >= rule.saved_return && rule.size % 8 == 0));
        }
}

#define CALL "\xe8\0\0\0\0"
#define WRAPPED(before, after)                                                                               \
    hm_wrapped_argument(&hm_isa_x86_64, (const uint8_t *)before CALL after, sizeof(before CALL after) - 1,   \
                        sizeof(before CALL) - 1, 0)

static void test_wrappers(void)
{
    /* test rax, rax; je abort; ret; abort: call */
    g_assert_cmpint(WRAPPED("", "\x48\x85\xc0\x74\x01\xc3" CALL), ==, 0);
    /* The failure first: jne over a call */
    g_assert_cmpint(WRAPPED("", "\x48\x85\xc0\x75\x05" CALL "\xc3"), ==, 0);
    /* mov rdi, rsi */
    g_assert_cmpint(WRAPPED("\x48\x89\xf7", "\xc3"), ==, 1);
    /* Unoptimised: the size and the block each pass through the frame. */
    g_assert_cmpint(
        WRAPPED("\x48\x89\x7d\xe8\x48\x8b\x45\xe8\x48\x89\xc7", "\x48\x89\x45\xf8\x48\x8b\x45\xf8\xc3"), ==,
        0);
}

static void test_sites(void)
{
    /* mov edi, 24: it chooses the size */
    g_assert_cmpint(WRAPPED("\xbf\x18\0\0\0", "\xc3"), ==, HM_CHOOSES_THE_SIZE);
    /* shl rdi, 6: it computes it */
    g_assert_cmpint(WRAPPED("\x48\xc1\xe7\x06", "\xc3"), ==, HM_NOT_A_WRAPPER);
    /* mov [rax], ebx: it fills the block */
    g_assert_cmpint(WRAPPED("", "\x89\x18\xc3"), ==, HM_NOT_A_WRAPPER);
    /* mov [rbx], rax: it keeps it */
    g_assert_cmpint(WRAPPED("", "\x48\x89\x03\xc3"), ==, HM_NOT_A_WRAPPER);
    /* xor eax, eax: it returns something else */
    g_assert_cmpint(WRAPPED("", "\x31\xc0\xc3"), ==, HM_NOT_A_WRAPPER);
    /* A loop without end */
    g_assert_cmpint(WRAPPED("", "\x74\xfe\xeb\xfc"), ==, HM_NOT_A_WRAPPER);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/unwind/rules", test_rules_follow_the_function);
    g_test_add_func("/unwind/damaged", test_damaged_tables_give_sound_rules_or_none);
    g_test_add_func("/unwind/wrappers", test_wrappers);
    g_test_add_func("/unwind/sites", test_sites);
    return g_test_run();
}
