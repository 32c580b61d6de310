/* What is made of the code around a stop, and of whole functions. */
#include "isa/wrappers.h"
#include "tests/aarch64/binutils.h"
#include "tests/facts.h"
#include "tests/site_text.h"

/* The atomics that gcc and clang call by default, which choose their instructions at run time. */
#define OUTLINED(lse, llsc)                                                                                  \
    "adrp x16, 0; ldrb w16, [x16, 1]; cbz w16, 1f;" lse "; ret; 1: nop; 0:" llsc "; ret"

/* Up to x9, register n holds n * 0x1000. */
static HmRegisters usual_registers(void)
{
    HmRegisters registers = {{[10] = 3, [11] = 0x1fffffffe, [12] = 0xa50000000000c010}};
    for (uint64_t i = 0; i < 10; i++)
        registers.value[i] = i * 0x1000;
    registers.value[31] = 0xf000;
    return registers;
}

static HmSite site_of(const char *source, HmStop stop)
{
    Assembled code = assemble(source);
    HmSite site;
    g_assert_true(
        hm_isa_aarch64.decode(&(HmCodeBytes){code.bytes, code.size, code.stop, false}, stop, &site));
    return site;
}

static void assert_site(const char *source, HmStop stop, const char *expected)
{
    HmSite site = site_of(source, stop);
    HmRegisters registers = usual_registers();
    g_autofree char *seen = site_text(&site, 0x400000, &registers);
    g_assert_cmpstr(seen, ==, expected);
}

static void a_trap_is_for_the_instruction_at_the_stop(void)
{
    assert_site("str x0, [x1] | ldr x2, [x2, 8]", HM_STOP_TRAP, "stalled r 8 2008");
    assert_site("ldp q0, q1, [x1], 32", HM_STOP_TRAP, "stalled r 32 1000");
    assert_site("stp w0, w1, [x2, -8]!", HM_STOP_TRAP, "stalled w 8 1ff8");
    assert_site("ldr x0, . + 16", HM_STOP_TRAP, "stalled r 8 400010");
    assert_site("prfm pstl1keep, [x1]", HM_STOP_TRAP, "");
}

static void an_index_is_extended_as_the_instruction_says(void)
{
    assert_site("ldr x0, [x1, x10, lsl 3]", HM_STOP_PROBE, "stalled r 8 1018");
    assert_site("ldrh w0, [x1, w11, sxtw 1]", HM_STOP_PROBE, "stalled r 2 ffc");
    assert_site("ldrb w0, [x1, w11, uxtw]", HM_STOP_PROBE, "stalled r 1 100000ffe");
}

static void a_tag_is_no_part_of_an_address(void)
{
    assert_site("swpal w0, w1, [x12]", HM_STOP_PROBE, "stalled rwa 4 c010");
    assert_site("dc zva, x12", HM_STOP_PROBE, "stalled w 64 c000");
}

static void a_vector_of_unknown_length_has_no_size(void)
{
    assert_site("st1w z0.s, p0, [x1, x10, lsl 2]", HM_STOP_PROBE, "stalled w 0 100c");
    assert_site("ld1b z0.b, p0/z, [x1, 1, mul vl]", HM_STOP_PROBE, "stalled r 0 ?");
    assert_site("ld1d z0.d, p0/z, [x1, z1.d]", HM_STOP_PROBE, "stalled r 0 ?");
}

static void a_sample_may_stop_after_its_stall_or_at_it(void)
{
    assert_site("ldr x0, [x1] | ldr x3, [x2]; str x0, [x4]", HM_STOP_SAMPLE,
                "stalled r 8 1000, pending r 8 2000, nearby w 8 4000");
}

static void a_changed_register_gives_no_address(void)
{
    assert_site("ldr x1, [x1] | ret", HM_STOP_SAMPLE, "stalled r 8 ?");
    assert_site("ldp x0, x1, [x1] | ret", HM_STOP_SAMPLE, "stalled r 16 ?");
    assert_site("ldr w10, [x1, x10] | ret", HM_STOP_SAMPLE, "stalled r 4 ?");
    assert_site("casp x2, x3, x4, x5, [x3] | ret", HM_STOP_SAMPLE, "stalled rwa 16 ?");
    assert_site("ld1 {v0.16b}, [x1], x2 | ret", HM_STOP_SAMPLE, "stalled r 16 ?");
    assert_site("str x0, [x1]; fmov x1, d0 | ret", HM_STOP_SAMPLE, "nearby w 8 ?");
    assert_site("str x0, [x1, x10]; add x10, x10, 8 | ret", HM_STOP_SAMPLE, "nearby w 8 ?");
    assert_site("str x0, [x1]; zero {za} | ret", HM_STOP_SAMPLE, "nearby w 8 ?");
}

static void a_constant_step_is_undone(void)
{
    assert_site("ldr x0, [x1], 8 | ret", HM_STOP_SAMPLE, "stalled r 8 ff8");
    assert_site("str x0, [x1, 16]! | ret", HM_STOP_SAMPLE, "stalled w 8 1000");
    assert_site("str x0, [x1]; sub x1, x1, 64 | ret", HM_STOP_SAMPLE, "nearby w 8 1040");
    assert_site("| str x0, [x1], 8; str x0, [x1]", HM_STOP_SAMPLE, "pending w 8 1000, nearby w 8 1008");
}

static void only_what_orders_stores_waits_for_them(void)
{
    assert_site("str x0, [x1]; dmb ish | ret", HM_STOP_SAMPLE, "unfenced w 8 1000");
    assert_site("str x0, [x1]; dmb ishld | ret", HM_STOP_SAMPLE, "nearby w 8 1000");
    assert_site("str x0, [x1]; stlr w0, [x2] | ret", HM_STOP_SAMPLE, "stalled w 4 2000, unfenced w 8 1000");
    assert_site("str x0, [x1]; ldaddl x0, x0, [x2] | ret", HM_STOP_SAMPLE,
                "stalled rwa 8 2000, unfenced w 8 1000");
    assert_site("str x0, [x1]; ldadd x0, x0, [x2] | ret", HM_STOP_SAMPLE,
                "stalled rwa 8 2000, nearby w 8 1000");
}

static void an_outlined_atomic_keeps_its_address(void)
{
    assert_site(OUTLINED("ldaddal x0, x0, [x1] |", "ldaxr x0, [x1]"), HM_STOP_SAMPLE,
                "stalled rwa 8 1000, nearby r 1 ?");
    assert_site(OUTLINED("nop", "ldaxr x0, [x1]; add x17, x0, x16; stlxr w15, x17, [x1]; cbnz w15, 0b |"),
                HM_STOP_SAMPLE, "stalled wa 8 1000, nearby rwa 8 1000, nearby wa 8 1000");
    assert_site("str x0, [x1]; ldr x0, [x2]; bl . + 64 | ret", HM_STOP_RETURN, "unfenced w 8 ?");
}

static void an_exclusive_load_writes_only_if_a_store_follows(void)
{
    assert_site("ldaxr w0, [x1]; cmp w0, w2; b.ne 1f; stxr w3, w4, [x1]; 1: ret", HM_STOP_TRAP,
                "stalled rwa 4 1000");
    assert_site("ldaxr w0, [x1]; wfe; ret; stxr w3, w4, [x1]", HM_STOP_TRAP, "stalled ra 4 1000");
}

static void assert_base(const char *source, int base, int64_t displacement)
{
    HmSite site = site_of(source, HM_STOP_PROBE);
    g_assert_cmpint(site.operands[0].first_base, ==, base);
    g_assert_cmpint(site.operands[0].whole_displacement, ==, displacement);
}

static void a_base_is_traced_back_to_its_object(void)
{
    assert_base("add x1, x0, 24 | ldadd x2, x3, [x1]", 0, 24);
    assert_base("1: add x1, x1, 24 | ldr x2, [x1, 8]; b 1b", 1, 8);
    assert_base("adrp x1, 0; add x1, x1, 0x120 | ldr x2, [x1, 8]", 1, 8);
    assert_base("adrp x1, 0 | ldr x2, [x1, 0x120]", 1, 0);
}

static int wrapped(const char *before, const char *after)
{
    g_autofree char *source =
        g_strdup_printf("paciasp; stp x29, x30, [sp, -48]!; mov x29, sp; %s; bl . + 256 | %s;"
                        "ldp x29, x30, [sp], 48; autiasp; ret; 9: bl . + 256",
                        before, after);
    Assembled code = assemble(source);
    return hm_wrapped_argument(&hm_isa_aarch64, code.bytes, code.size, code.stop, 0);
}

static void a_wrapper_passes_on_a_size_and_returns_the_block(void)
{
    g_assert_cmpint(wrapped("cmp x0, 0; csinc x0, x0, xzr, ne", "cbz x0, 9f"), ==, 0);
    g_assert_cmpint(wrapped("mov x19, x1; mov x0, x19", "mov x20, x0; bl . + 256; mov x0, x20"), ==, 1);
    g_assert_cmpint(
        wrapped("stp x1, x2, [sp, 16]; ldr x0, [sp, 24]", "stur x0, [x29, -8]; ldur x0, [x29, -8]"), ==, 2);
    g_assert_cmpint(wrapped("mov x0, 24", ""), ==, HM_CHOOSES_THE_SIZE);
    g_assert_cmpint(wrapped("lsl x0, x0, 6", ""), ==, HM_NOT_A_WRAPPER);
    g_assert_cmpint(wrapped("", "str wzr, [x0]"), ==, HM_NOT_A_WRAPPER);
    g_assert_cmpint(wrapped("", "stp x1, x0, [x19]"), ==, HM_NOT_A_WRAPPER);
    g_assert_cmpint(wrapped("", "add x0, x0, 16"), ==, HM_NOT_A_WRAPPER);
}

int main(int argc, char **argv)
{
    require_binutils();
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(a_trap_is_for_the_instruction_at_the_stop);
    ADD_TEST(an_index_is_extended_as_the_instruction_says);
    ADD_TEST(a_tag_is_no_part_of_an_address);
    ADD_TEST(a_vector_of_unknown_length_has_no_size);
    ADD_TEST(a_sample_may_stop_after_its_stall_or_at_it);
    ADD_TEST(a_changed_register_gives_no_address);
    ADD_TEST(a_constant_step_is_undone);
    ADD_TEST(only_what_orders_stores_waits_for_them);
    ADD_TEST(an_outlined_atomic_keeps_its_address);
    ADD_TEST(an_exclusive_load_writes_only_if_a_store_follows);
    ADD_TEST(a_base_is_traced_back_to_its_object);
    ADD_TEST(a_wrapper_passes_on_a_size_and_returns_the_block);
    return g_test_run();
}
